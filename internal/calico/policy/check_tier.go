package policy

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// DefaultTierOrder is that of the default tier, and of any tier that sets none.
const DefaultTierOrder = 1_000_000

// builtInTier is a tier that Calico creates itself.
type builtInTier struct {
	order  float64
	action Action
}

func (r release) builtInTier(name string) (builtInTier, bool) {
	admin, baseline := "kube-admin", "kube-baseline"
	if r < 32 {
		admin, baseline = "adminnetworkpolicy", "baselineadminnetworkpolicy"
	}
	switch name {
	case admin:
		return builtInTier{1_000, Pass}, true
	case DefaultTier:
		return builtInTier{DefaultTierOrder, Deny}, true
	case baseline:
		return builtInTier{10_000_000, Pass}, true
	}
	return builtInTier{}, false
}

func (s *TierSpec) setDefaults(*reader) {
	s.Order = cmp.Or(s.Order, new(float64(DefaultTierOrder)))
	s.DefaultAction = cmp.Or(s.DefaultAction, new(Deny))
}

func (s *TierSpec) check(r *reader) {
	name := r.id.Name
	if len(content.IsDNS1123Label(name)) > 0 {
		r.fail(namePath, "use up to 63 lower-case letters, digits and -", "%s is not the name of a tier", diag.Quote(name))
	}
	builtIn, ok := r.release.builtInTier(name)
	if !ok {
		return
	}
	if s.Order == nil || *s.Order != builtIn.order {
		r.fail(specPath.to("order"), fmt.Sprintf("set it to %.0f", builtIn.order), "is fixed for the built-in tier %s", name)
	}
	if r.release >= 32 && *cmp.Or(s.DefaultAction, new(Deny)) != builtIn.action {
		r.fail(specPath.to("defaultAction"), "set it to "+string(builtIn.action), "is fixed for the built-in tier %s", name)
	}
}
