package plan

import (
	"strconv"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// mtuConcern lowers the MTU before a larger tunnel header comes, and raises it only once that has gone.
type mtuConcern struct{ *migration }

func (c mtuConcern) order(s *schedule) {
	before, _ := c.old.Overhead()
	after, _ := c.new.Overhead()
	switch {
	case c.old.MTU == c.new.MTU:
	case after < before && c.new.MTU > c.old.MTU:
		s.untilSwitch = append(s.untilSwitch, func(set manifest.Set) manifest.Set {
			return withVariable(set, cniContainer, "CNI_MTU", strconv.Itoa(c.old.MTU))
		})
	case !c.revertsSwitch:
		s.switchNeedsRestart = true
	case after > before && c.old.MTU > c.new.MTU:
		// An undo restarts first only for an MTU that may be too high. One that is detected, 0, follows the tunnels.
		s.switchNeedsRestart = true
	}
}
