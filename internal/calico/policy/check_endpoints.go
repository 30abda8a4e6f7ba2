package policy

const namespaceLabel = "projectcalico.org/namespace"

func (s *SetSpec) check(r *reader) {
	if _, ok := r.labels[namespaceLabel]; ok {
		r.fail(Path{"metadata", "labels", namespaceLabel}, "remove it", "is a label that only Calico may give to a set")
	}
}

func (s *HostEndpointSpec) check(r *reader) {
	if s.InterfaceName == "" && len(s.ExpectedIPs) == 0 {
		r.fail(specPath, `set interfaceName ("*" is every one) or expectedIPs`, "names no interface")
	}
	for i, port := range s.Ports {
		if protocol, _ := ParseProtocol(port.Protocol); !protocol.HasPorts() {
			r.fail(specPath.item("ports", i).to("protocol"), "use TCP, UDP or SCTP", "%s has no ports", protocol)
		}
	}
}
