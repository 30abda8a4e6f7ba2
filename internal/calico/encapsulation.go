package calico

import (
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// The values of ipipMode and vxlanMode.
const (
	ModeAlways      = "Always"
	ModeCrossSubnet = "CrossSubnet"
	ModeNever       = "Never"
)

// IsVXLAN reports whether an encapsulation is VXLAN, always or across subnets.
func IsVXLAN(e v1alpha1.Encapsulation) bool {
	return e == v1alpha1.EncapsulationVXLAN || e == v1alpha1.EncapsulationVXLANCrossSubnet
}

// IsIPIP reports whether an encapsulation is IPIP, always or across subnets.
func IsIPIP(e v1alpha1.Encapsulation) bool {
	return e == v1alpha1.EncapsulationIPIP || e == v1alpha1.EncapsulationIPIPCrossSubnet
}

// Modes returns the ipipMode and the vxlanMode that give a pool an encapsulation.
func Modes(e v1alpha1.Encapsulation) (ipip, vxlan string) {
	mode := ModeAlways
	if strings.HasSuffix(string(e), ModeCrossSubnet) {
		mode = ModeCrossSubnet
	}
	switch {
	case IsIPIP(e):
		return mode, ModeNever
	case IsVXLAN(e):
		return ModeNever, mode
	}
	return ModeNever, ModeNever
}

// EncapsulationOf is the reverse of Modes, for any spelling that calico-node
// takes in its variables. If both modes are on, it returns VXLAN's and false.
func EncapsulationOf(ipipMode, vxlanMode string) (v1alpha1.Encapsulation, bool) {
	ipip := readMode(ipipMode, v1alpha1.EncapsulationIPIP, v1alpha1.EncapsulationIPIPCrossSubnet)
	vxlan := readMode(vxlanMode, v1alpha1.EncapsulationVXLAN, v1alpha1.EncapsulationVXLANCrossSubnet)
	if vxlan == v1alpha1.EncapsulationNone {
		return ipip, true
	}
	return vxlan, ipip == v1alpha1.EncapsulationNone
}

func readMode(mode string, always, crossSubnet v1alpha1.Encapsulation) v1alpha1.Encapsulation {
	switch strings.ToLower(mode) {
	case "always":
		return always
	case "crosssubnet", "cross-subnet":
		return crossSubnet
	}
	return v1alpha1.EncapsulationNone
}
