package plan

// wireGuardConcern has WireGuard wait for the switch if the MTU changes with it.
type wireGuardConcern struct{ *migration }

func (w wireGuardConcern) waitsForSwitch() bool {
	return w.old.WireGuard != w.new.WireGuard && w.old.MTU != w.new.MTU && w.New.Has(felixID)
}

func (w wireGuardConcern) direction() direction {
	switch {
	case !w.waitsForSwitch():
		return noSwitch
	case w.new.WireGuard != w.start.WireGuard:
		return forward
	case w.agentChanged && w.old.MTU == w.start.MTU:
		// WireGuard may have changed in prepare, ahead of a roll.
		return noSwitch
	}
	return backward
}

func (w wireGuardConcern) order(s *schedule) {
	if w.waitsForSwitch() {
		s.switches = true
		s.prepare.edit(patchSpec(felixID, felixPatch{WireGuardV4: &w.old.felix.wireGuardV4, WireGuardV6: &w.old.felix.wireGuardV6}))
	}
}
