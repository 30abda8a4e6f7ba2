package plan

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// labelsTopic starts the subject of an object's labels, where they decide what policies select.
const labelsTopic = "labels/"

// impact is what the difference's object does to traffic. A setting has the impact of all settings.
func (d *difference) impact() traffic.Impact { return d.traffic().Impacts[d.id] }

// cutsFlows reports whether the change of a subject's object does.
func (c *comparison) cutsFlows(subject string) bool {
	object := strings.TrimPrefix(subject, labelsTopic)
	id := cmp.Or(c.new.objectOf(object).ID, c.old.objectOf(object).ID)
	return id != manifest.ID{} && c.traffic().Impacts[id].Cuts
}

func (c *comparison) cutsAnyFlow() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.traffic().Impacts)), func(impact traffic.Impact) bool { return impact.Cuts })
}

func analysed(d *difference) bool { return d.id.IsPolicy() && isEnforcedByCalico(d.id) }

func isEnforcedByCalico(id manifest.ID) bool {
	return id.Group == manifest.CalicoGroup || id.Group == "networking.k8s.io" || id.Group == "policy.networking.k8s.io"
}

func beyondAnalysis(d *difference) bool { return d.impact().Unknown != "" }

// meetsUnreadPolicies holds for the user's policy, or a label that policies can select, where Calico's own policies are in etcd.
func meetsUnreadPolicies(d *difference) bool {
	isOwn := d.before.Own || d.after.Own
	return etcd(d) && isOwn && (analysed(d) || strings.HasPrefix(d.subject, labelsTopic))
}

func opens(d *difference) bool { return d.impact().Opens }

func cutsOrOpensEverything(d *difference) bool { return d.impact().Cuts || d.impact().OpensEverything }

// staysInNamespace holds for an object of an application's namespace that cuts only flows to or from there.
func staysInNamespace(d *difference) bool {
	return d.id.Namespace != "" && d.id.Namespace != "kube-system" && !d.impact().CutsElsewhere
}

func holdsAllCuts(d *difference) bool { return d.HoldAllCuts }

func singledOutByPolicy(d *difference) bool { return len(d.singlingOutPool()) > 0 }

// singlingOutPool names the policies and sets whose ranges treat a pool that begins to take pods unlike those that did.
func (d *difference) singlingOutPool() []string {
	pool := d.pool()
	if !pool.ServesPods() {
		return nil
	}
	var others []netip.Prefix
	for _, other := range d.old.Pools {
		if other.ServesPods() {
			others = append(others, other.CIDR)
		}
	}
	// The pool may come some stages before the policies do.
	var names []string
	for _, side := range []*view{d.old, d.new} {
		cluster := d.trafficOf(side)
		cluster.Objects, cluster.PodRanges = d.Unmanaged.With(cluster.Objects...), others
		for _, id := range traffic.SinglingOut(cluster, pool.CIDR) {
			names = append(names, id.String())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// effectOnTraffic continues a sentence about the object.
func (d *difference) effectOnTraffic() string {
	impact := d.impact()
	var effects []string
	switch {
	case len(impact.Essential) > 0:
		effects = append(effects, "cuts flows that the cluster needs: "+strings.Join(impact.Essential, ", "))
	case impact.Cuts && staysInNamespace(d):
		effects = append(effects, "cuts flows to or from namespace "+d.id.Namespace)
	case impact.Cuts:
		effects = append(effects, "cuts flows")
	}
	if impact.OpensEverything {
		effects = append([]string{"opens flows without a limit on ports or peers"}, effects...)
	}
	return strings.Join(effects, ", and ")
}

// effectOfSettings is a sentence for a setting that alters what unchanged policies do, or "".
func (d *difference) effectOfSettings() string {
	if d.topic != "version" && d.topic != "autoHostEndpoints" {
		return ""
	}
	switch impact := d.impact(); {
	case impact.Unknown != "":
		return " It is not known what that does to your policies: " + impact.Unknown + "."
	case cutsOrOpensEverything(d):
		return " Under your policies, that " + d.effectOnTraffic() + "."
	case impact.Opens:
		return " Under your policies, that opens flows."
	}
	return ""
}

// isRenamed reports whether an object goes, or comes, only because a policy is stored under its other name.
func (d *difference) isRenamed() bool {
	twin, has := d.id.OtherName()
	from, to := d.old.set, d.new.set
	if !d.removed() {
		from, to = to, from
	}
	return has && !modified(d) && to.Has(twin) && !from.Has(twin)
}

// renamedByUpgrade holds for a policy that a new release stores under another name, with no effect of its own.
func renamedByUpgrade(d *difference) bool {
	_, hasImpact := d.traffic().Impacts[d.id]
	return d.upgrading() && d.isRenamed() && !hasImpact
}

// withLabels gives labels that decide a cut an ID of their own. That of these kinds
// leaves labels out, and so would approve any later change of them too.
func (d *difference) withLabels() []*difference {
	selectedByLabel := d.id.Kind == "NetworkSet" || d.id.Is(manifest.Namespace) || d.id.Kind == "ServiceAccount"
	if !selectedByLabel || !modified(d) || labelsValue(d.before) == labelsValue(d.after) {
		return []*difference{d}
	}
	labels := *d
	labels.subject, labels.name = labelsTopic+d.subject, "the labels of "+d.name
	if mayCut := cutsOrOpensEverything(d) || beyondAnalysis(d) || meetsUnreadPolicies(&labels); !mayCut {
		return []*difference{d}
	}
	labels.from, labels.to = labelsValue(d.before), labelsValue(d.after)
	if sameContent(d) {
		return []*difference{&labels}
	}
	return []*difference{d, &labels}
}

func labelsValue(o manifest.Object) string {
	if o.JSON == nil {
		return none
	}
	return digest(metadataOf(o).Labels)
}
