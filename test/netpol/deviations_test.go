package netpol_test

import (
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// vxlanPort is closed to every pod that sends, whatever the policies say, so that none can forge a tunnel's packets.
var vxlanPort = portSetOf(traffic.Ports{Protocol: policy.UDP, First: 4789, Last: 4789})

func deviationsIn(string) connections { return nil }
