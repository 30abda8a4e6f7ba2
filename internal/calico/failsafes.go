package calico

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Failsafe is a port that a host endpoint keeps open, whatever its policy.
type Failsafe struct {
	// Protocol is TCP if it is empty.
	Protocol corev1.Protocol `json:"protocol"`
	Port     uint16          `json:"port"`
	Net      string          `json:"net"`
}

// DefaultFailsafes keep BGP, etcd, typha and the API server reachable, and then SSH, DHCP and DNS.
func DefaultFailsafes() (in, out []Failsafe) {
	for _, port := range []uint16{179, 2379, 2380, 5473, 6443, 6666, 6667} {
		in, out = append(in, Failsafe{Port: port}), append(out, Failsafe{Port: port})
	}
	in = append(in, Failsafe{Port: 22}, Failsafe{Protocol: corev1.ProtocolUDP, Port: 68})
	out = append(out, Failsafe{Protocol: corev1.ProtocolUDP, Port: 53}, Failsafe{Protocol: corev1.ProtocolUDP, Port: 67})
	return in, out
}

// String writes a failsafe as 22/TCP.
func (f Failsafe) String() string {
	return fmt.Sprintf("%d/%s", f.Port, strings.ToUpper(string(cmp.Or(f.Protocol, corev1.ProtocolTCP))))
}
