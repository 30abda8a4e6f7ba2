package plan

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// upgradeConcern takes a minor upgrade from the CRDs and typha, through the nodes, to the other components.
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

	// The new kube-controllers rewrites stored data, so it goes last.
	s.withAgent.holds.add(hasID(controllersID))
	components := phase{label: label{"roll-components", "Updates the remaining components."}, gate: true}
	components.takes.add(func(o manifest.Object) bool { return !isRBAC(o) })
	s.afterLastRoll = append(s.afterLastRoll, components)

	if u.dropsAdminPolicies() {
		u.replaceAdminPolicies(s)
	}
}

// replaceAdminPolicies sees that no node stops enforcing them before something else does their job.
func (u upgradeConcern) replaceAdminPolicies(s *schedule) {
	inGit := slices.ContainsFunc(u.old.set, isAdminPolicy)
	if inGit {
		s.prepare.takes.add(isPolicy)
	}
	// Those that the commit itself removes go last, so no stage can wait for that.
	removedByCommit := inGit && !slices.ContainsFunc(u.New, isAdminPolicy)
	if !removedByCommit {
		s.prepare.require(NoAdminPolicies)
	}
}

func isAdminPolicy(o manifest.Object) bool { return strings.HasSuffix(o.ID.Kind, "AdminNetworkPolicy") }
