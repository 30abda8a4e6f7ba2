package manifest

import "strings"

// defaultTierPrefix is what Calico's API put before the name of a policy in the default tier, until v3.32.
const defaultTierPrefix = "default."

func (id ID) hasTier() bool {
	return id.Group == CalicoGroup && strings.HasSuffix(id.Kind, "NetworkPolicy") && id.Kind != "StagedKubernetesNetworkPolicy"
}

// Twin returns default.NAME for Calico's policy NAME.
func (id ID) Twin() (ID, bool) {
	can := id.hasTier() && !strings.Contains(id.Name, ".")
	id.Name = defaultTierPrefix + id.Name
	return id, can
}

// Replaces reports whether the set holds Calico's policy NAME in place of this default.NAME.
func (s Set) Replaces(twin ID) bool {
	id := twin
	name, prefixed := strings.CutPrefix(twin.Name, defaultTierPrefix)
	id.Name = name
	return prefixed && id.hasTier() && s.Has(id) && !s.Has(twin)
}
