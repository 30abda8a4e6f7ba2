package plan

import "github.com/calico-gitops/calico-gitops/internal/lib/manifest"

// A concern is one part of Calico that has a say in the order of a change.
type concern interface {
	// order adds what the concern needs to the schedule. It reads nothing that another has added.
	order(*schedule)
}

// concerns lists them all. Where two name the same stage, the later one's name stands.
func (m *migration) concerns() []concern {
	return []concern{
		workloadConcern{m},
		rbacConcern{m},
		ipamConcern{m},
		tunnelConcern{m},
		mtuConcern{m},
		wireGuardConcern{m},
		backendConcern{m},
		peeringConcern{m},
		dataplaneConcern{m},
		multusConcern{m},
		typhaConcern{m},
		upgradeConcern{m},
	}
}

// migration is a change as the concerns see it.
type migration struct {
	*comparison
	// start is where the unfinished migration began, or old if there is none.
	start *view
	// agentChanged says that the unfinished migration has given the node agent another
	// template, which may be half rolled out, or broken.
	agentChanged bool
	// revertsAll says that New is where the unfinished migration began.
	revertsAll bool
	// revertsSwitch says that New takes back a switch of traffic that was made, and makes no new one.
	revertsSwitch bool
}

func newMigration(c *comparison) *migration {
	m := &migration{comparison: c, start: c.old}
	if c.origin == nil {
		return m
	}
	m.revertsAll = c.Origin.Equal(c.New)
	if c.origin.agent != nil {
		m.start = c.origin
		m.agentChanged = m.changedSinceStart(c.old.agent.ID)
		m.revertsSwitch = m.switchDirection() == backward
	}
	return m
}

// undoes reports whether the change is an undo, in which nothing may wait for calico-node to be well.
func (m *migration) undoes() bool { return m.revertsAll || m.revertsSwitch }

// changedSinceStart reports whether an unfinished migration has added a workload, or replaced its pods.
func (m *migration) changedSinceStart(id manifest.ID) bool {
	if m.origin == nil || !id.IsWorkload() {
		return false
	}
	began, existed := m.Origin.Get(id)
	now, _ := m.old.set.Get(id)
	if isLive(began) {
		began = withTemplateIfSame(began, now)
	}
	return !existed || restarts(began, now)
}

// schedule asks every concern.
func (m *migration) schedule() *schedule {
	s := newSchedule()
	for _, c := range m.concerns() {
		c.order(s)
	}
	return s
}
