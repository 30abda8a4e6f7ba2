package datastore

import (
	"cmp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// release stands for the versions of Calico that read policies alike.
type release string

const (
	before32 release = "v3.31"
	since32  release = "v3.32"
)

func releaseOf(version string) release {
	if minor, known := calico.Minor(version); known && minor < 32 {
		return before32
	}
	return since32
}

// ReadAlike reports whether two versions make the same of the same objects.
func ReadAlike(a, b string) bool { return releaseOf(a) == releaseOf(b) }

// tierOf returns the tier that Felix puts a stored policy in.
func (r release) tierOf(name, specTier string) string {
	if r == since32 {
		return cmp.Or(specTier, policy.DefaultTier)
	}
	if tier, _, hasTier := strings.Cut(name, "."); hasTier {
		return tier
	}
	return policy.DefaultTier
}

// tieBreak returns the text by which Felix orders policies of equal order. Older
// releases tell kinds apart by a prefix of the name.
func (r release) tieBreak(id manifest.ID, prefix, kind string) string {
	if r == since32 {
		return id.Name + "/" + id.Namespace + "/" + kind
	}
	return strings.TrimPrefix(id.Namespace+"/", "/") + prefix + id.Name
}

// adminTiers names the tiers of Kubernetes' cluster-wide policies.
func (r release) adminTiers() (admin, baseline string) {
	if r == since32 {
		return "kube-admin", "kube-baseline"
	}
	return "adminnetworkpolicy", "baselineadminnetworkpolicy"
}

func (r release) builtInTiers() map[string]Tier {
	admin, baseline := r.adminTiers()
	return map[string]Tier{
		admin:              {Order: 1_000, Exists: true, Passes: true},
		policy.DefaultTier: {Order: policy.DefaultTierOrder, Exists: true},
		baseline:           {Order: 10_000_000, Exists: true, Passes: true},
	}
}
