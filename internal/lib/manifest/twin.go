package manifest

import "strings"

// defaultTierPrefix is what Calico's API put before the name of a policy in the default tier, until v3.32.
const defaultTierPrefix = "default."

func (id ID) hasTier() bool {
	return id.Group == CalicoGroup && strings.HasSuffix(id.Kind, "NetworkPolicy") && id.Kind != "StagedKubernetesNetworkPolicy"
}

// OtherName returns default.NAME for Calico's policy NAME, and the reverse.
func (id ID) OtherName() (ID, bool) {
	bare, prefixed := strings.CutPrefix(id.Name, defaultTierPrefix)
	if id.Name = defaultTierPrefix + bare; prefixed {
		id.Name = bare
	}
	return id, id.hasTier()
}

// Twin returns default.NAME for Calico's policy NAME.
func (id ID) Twin() (ID, bool) {
	twin, can := id.OtherName()
	return twin, can && !strings.Contains(id.Name, ".")
}

// Replaces reports whether the set holds Calico's policy NAME in place of this default.NAME.
func (s Set) Replaces(twin ID) bool {
	id, can := twin.OtherName()
	return can && strings.HasPrefix(twin.Name, defaultTierPrefix) && s.Has(id) && !s.Has(twin)
}
