package policy

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const namespaceLabel = "projectcalico.org/namespace"

// warnOfKeptLabels finds the labels that selectors would no longer see, since the render drops the annotation.
func (r *reader) warnOfKeptLabels() {
	var kept metav1.ObjectMeta
	if json.Unmarshal([]byte(r.keptMetadata), &kept) != nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(kept.Labels)) {
		if r.labels[key] != kept.Labels[key] {
			r.warn(Path{"metadata", "annotations", MetadataAnnotation}, "copy it to metadata.labels",
				"is not applied, so no selector sees its label %s=%s", key, kept.Labels[key])
		}
	}
}

func (s *SetSpec) check(r *reader) {
	r.warnOfKeptLabels()
	if _, ok := r.labels[namespaceLabel]; ok {
		r.fail(Path{"metadata", "labels", namespaceLabel}, "remove it", "is a label that only Calico may give to a set")
	}
}

func (s *HostEndpointSpec) check(r *reader) {
	r.warnOfKeptLabels()
	if s.InterfaceName == "" && len(s.ExpectedIPs) == 0 {
		r.fail(specPath, `set interfaceName ("*" is every one) or expectedIPs`, "names no interface")
	}
	for i, port := range s.Ports {
		if protocol, _ := ParseProtocol(port.Protocol); !protocol.HasPorts() {
			r.fail(specPath.item("ports", i).to("protocol"), "use TCP, UDP or SCTP", "%s has no ports", protocol)
		}
	}
}
