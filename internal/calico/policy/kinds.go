package policy

import (
	"cmp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Names of Calico's API.
const (
	// APIGroup is the group that Calico's manual uses, in version v3.
	APIGroup = "projectcalico.org"
	// TierLabel is what Calico's clients list a tier's policies by.
	TierLabel = "projectcalico.org/tier"
	// MetadataAnnotation is where Calico's API keeps the name, labels and annotations of a stored object.
	MetadataAnnotation = "projectcalico.org/metadata"
)

const (
	kindPolicy             = "NetworkPolicy"
	kindGlobalPolicy       = "GlobalNetworkPolicy"
	kindStagedPolicy       = "StagedNetworkPolicy"
	kindStagedGlobalPolicy = "StagedGlobalNetworkPolicy"
	kindStagedKubernetes   = "StagedKubernetesNetworkPolicy"
	kindTier               = "Tier"
	kindSet                = "NetworkSet"
	kindGlobalSet          = "GlobalNetworkSet"
	kindHostEndpoint       = "HostEndpoint"
	kindFilter             = "BGPFilter"
	kindFelix              = "FelixConfiguration"
	kindReservation        = "IPReservation"

	// This kind alone is stored under another name.
	kindIPAMConfiguration = "IPAMConfiguration"
	kindStoredIPAMConfig  = "IPAMConfig"
)

// IsTiered reports whether the object is one of Calico's four kinds of policy that have a Spec, in either form.
func IsTiered(id manifest.ID) bool {
	switch id.Kind {
	case kindPolicy, kindGlobalPolicy, kindStagedPolicy, kindStagedGlobalPolicy:
		return id.Group == manifest.CalicoGroup || id.Group == APIGroup
	}
	return false
}

// release is a minor version of Calico: 31 for v3.31.7.
type release int

func releaseOf(version string) release {
	minor, _ := calico.Minor(version)
	return release(minor)
}

// tierInName reports whether Felix reads a policy's tier from its stored name, and not from spec.tier.
func (r release) tierInName() bool { return r < 32 }

// tierOf returns the tier in which Felix puts a stored policy.
func (r release) tierOf(storedName, specTier string) string {
	if !r.tierInName() {
		return cmp.Or(specTier, DefaultTier)
	}
	if tier, _, found := strings.Cut(storedName, "."); found && !hasReservedPrefix(storedName) {
		return tier
	}
	return DefaultTier
}

// hasReservedPrefix reports whether the name is one that Calico gives to a policy of Kubernetes or OpenStack.
func hasReservedPrefix(name string) bool {
	return strings.HasPrefix(name, "knp.default.") || strings.HasPrefix(name, "ossg.")
}
