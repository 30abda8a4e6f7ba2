package rollout

import (
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Exempts reports whether an object is released from repair at that time.
func (spec Spec) Exempts(id manifest.ID, now time.Time) bool {
	for _, exemption := range spec.Exempt {
		if now.Before(exemption.Until.Time) && strings.EqualFold(exemption.Object, id.String()) {
			return true
		}
	}
	return false
}

func (t step) exemptObjects(inForce manifest.Set) []manifest.ID {
	if len(t.spec.Exempt) == 0 {
		return nil
	}
	var ids []manifest.ID
	for _, o := range inForce {
		if t.spec.Exempts(o.ID, t.now) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}
