package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// upgradeConcern takes a minor upgrade from the CRDs, through typha and the nodes, to the other components.
type upgradeConcern struct{ *migration }

func (u upgradeConcern) order(s *schedule) {
	if !u.upgrading() {
		return
	}
	s.prepare.label = label{"prepare", "Updates the CRDs, grants the permissions of both versions, and updates typha."}
	// Taking back a switch waits for no upgrade, unless that has yet to reach the nodes.
	if step, _ := minorStep(u.old.Version, u.new.Version); step > 0 || !u.revertsSwitch {
		s.prepare.gate, s.switchNeedsRestart = true, true
	}
	s.lastRoll.gate = true
	u.holdTypha(s)

	// The new kube-controllers rewrites stored data, so it goes last.
	s.withAgent.holds.add(hasID(controllersID))
	components := phase{label: label{"roll-components", "Updates the remaining components."}, gate: true}
	components.takes.add(func(o manifest.Object) bool { return !isRBAC(o) })
	// Until here a node may read a policy's tier from its name. One stage writes the new names, and then prunes the old.
	components.drops.add(u.isRenamed)
	s.afterLastRoll = append(s.afterLastRoll, components)

	if u.dropsAdminPolicies() {
		u.replaceAdminPolicies(s)
	}
}

// holdTypha keeps typha's image until every node is past v3.32. From then on typha turns older nodes away, while those of v3.32 can read an older typha.
func (u upgradeConcern) holdTypha(s *schedule) {
	running := typhaContainer(u.old.set)
	if !crossesV332(imageVersion(running.Image), imageVersion(typhaContainer(u.New).Image)) {
		return
	}
	s.prepare.summary = "Updates the CRDs, and grants the permissions of both versions."
	for _, p := range []*phase{&s.prepare, &s.firstRoll, &s.lastRoll} {
		p.edit(func(set manifest.Set) manifest.Set { return withTyphaProgram(set, running) })
	}
	typha := phase{label: label{"roll-typha", "Updates typha, now that no older node needs it."}, gate: true}
	typha.takes.add(isTypha)
	s.afterLastRoll = append(s.afterLastRoll, typha)
}

func typhaContainer(set manifest.Set) corev1.Container {
	if i := slices.IndexFunc(set, isTypha); i >= 0 {
		return workloadOf(set[i]).container(typhaName)
	}
	return corev1.Container{}
}

// withTyphaProgram gives typha another container's image, with the command that goes with it.
func withTyphaProgram(set manifest.Set, from corev1.Container) manifest.Set {
	for _, o := range pick(set, isTypha) {
		set = withObject(set, edit(o, func(u *unstructured.Unstructured) {
			editContainerOf(u, typhaName, func(c *unstructured.Unstructured) {
				setField(c, from.Image, "image")
				for field, words := range map[string][]string{"command": from.Command, "args": from.Args} {
					if delete(c.Object, field); len(words) > 0 {
						setField(c, words, field)
					}
				}
			})
		}))
	}
	return set
}

// replaceAdminPolicies sees that no node stops enforcing them before something else does their job.
func (u upgradeConcern) replaceAdminPolicies(s *schedule) {
	inGit := slices.ContainsFunc(u.old.set, isAdminPolicy)
	if inGit {
		s.prepare.edit(func(set manifest.Set) manifest.Set { return set.With(u.policiesForOldNodes()...) })
	}
	// Those that the commit itself removes go last, so no stage can wait for that.
	removedByCommit := inGit && !slices.ContainsFunc(u.New, isAdminPolicy)
	if !removedByCommit {
		s.prepare.require(NoAdminPolicies)
	}
}

// isRenamed reports whether New may hold the policy without the tier that is in its name.
func (u upgradeConcern) isRenamed(o manifest.Object) bool {
	id := o.ID
	_, id.Name, _ = strings.Cut(id.Name, ".")
	return policy.IsTiered(id) && u.New.Has(id)
}

// policiesForOldNodes returns New's policies, each under a name that gives a node before v3.32 its tier.
func (u upgradeConcern) policiesForOldNodes() manifest.Set {
	policies := pick(u.New, isPolicy)
	for i, o := range policies {
		if !policy.IsTiered(o.ID) || u.old.set.Has(o.ID) {
			continue
		}
		var object struct{ Spec struct{ Tier string } }
		decode(o, &object)
		tier, prefixed := cmp.Or(object.Spec.Tier, policy.DefaultTier), o.ID
		prefixed.Name = tier + "." + o.ID.Name
		inName, _, hasDot := strings.Cut(o.ID.Name, ".")
		readCorrectly := hasDot && inName == tier || !hasDot && tier == policy.DefaultTier
		if (u.old.set.Has(prefixed) || !readCorrectly) && !u.New.Has(prefixed) {
			policies[i] = edit(o, func(u *unstructured.Unstructured) { u.SetName(prefixed.Name) })
		}
	}
	return policies
}

func isAdminPolicy(o manifest.Object) bool { return strings.HasSuffix(o.ID.Kind, "AdminNetworkPolicy") }
