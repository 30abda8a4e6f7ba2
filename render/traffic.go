package render

import (
	"fmt"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// expectedAt says where each entry of spec.traffic.expect is written.
func expectedAt(config *netconfig.Config) []diag.Position {
	var positions []diag.Position
	for i := range config.Spec.Traffic.Expectations() {
		positions = append(positions, origin(config, fmt.Sprintf("spec.traffic.expect[%d]", i)))
	}
	return positions
}
