package policy

import (
	"cmp"

	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// poolSpec is only decoded here. Pools are checked together, with the cluster's settings.
type poolSpec struct{ calico.PoolSpec }

func (s *poolSpec) setDefaults(*reader) {
	if prefix, err := calico.ParseCIDR(s.CIDR); err == nil {
		s.CIDR = prefix.String()
	}
	s.PoolSpec = s.WithDefaults()
}

type reservationSpec struct {
	ReservedCIDRs []string `json:"reservedCIDRs,omitempty" format:"addresses" unique:"32"`
}

type ipamSpec struct {
	StrictAffinity               bool   `json:"strictAffinity"`
	MaxBlocksPerHost             int    `json:"maxBlocksPerHost,omitempty" range:"0,1000000"`
	AutoAllocateBlocks           *bool  `json:"autoAllocateBlocks,omitempty"`
	KubeVirtVMAddressPersistence string `json:"kubeVirtVMAddressPersistence,omitempty" enum:"Enabled,Disabled" since:"32"`
	IPCooldownSeconds            int    `json:"ipCooldownSeconds,omitempty" range:"0,1200" since:"33"`
}

func (s *ipamSpec) setDefaults(*reader) {
	s.AutoAllocateBlocks = cmp.Or(s.AutoAllocateBlocks, new(true))
}

func (s *ipamSpec) check(r *reader) { r.requireDefaultName() }

func (r *reader) requireDefaultName() {
	if r.id.Name != "default" {
		r.fail(namePath, "name it default", "Calico reads only one %s", r.id.Kind)
	}
}
