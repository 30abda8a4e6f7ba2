package traffic_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

func TestTraffic(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Traffic")
}

const (
	v331 = "v3.31.7"
	v332 = "v3.32.1"
)

// object takes [NAMESPACE/]NAME, perhaps followed by more of the metadata, and the inside of the spec.
func object(apiVersion, kind, name, spec string) manifest.Object {
	metadata := "name: " + name
	if namespace, rest, found := strings.Cut(name, "/"); found && !strings.Contains(namespace, ",") {
		metadata = fmt.Sprintf("namespace: %s, name: %s", namespace, rest)
	}
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}", apiVersion, kind, metadata, spec))
	if err != nil {
		panic(err)
	}
	o, err := manifest.FromJSON(data)
	if err != nil {
		panic(err)
	}
	return o
}

func calico(kind, name, spec string) manifest.Object {
	return object("crd.projectcalico.org/v1", kind, name, spec)
}

func global(name, spec string) manifest.Object { return calico("GlobalNetworkPolicy", name, spec) }

func kubernetes(name, spec string) manifest.Object {
	return object("networking.k8s.io/v1", "NetworkPolicy", name, spec)
}

type objects = []manifest.Object

func cluster(list ...manifest.Object) traffic.Cluster {
	return traffic.Cluster{Objects: manifest.NewSet(list...), Version: v331, PodRanges: []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}}
}

func question(from, to, ports string) traffic.Question {
	GinkgoHelper()
	source, err := endpoints.ParseRef(from)
	Expect(err).NotTo(HaveOccurred())
	destination, err := endpoints.ParseRef(to)
	Expect(err).NotTo(HaveOccurred())
	portRange, err := endpoints.ParsePorts(ports)
	Expect(err).NotTo(HaveOccurred())
	return traffic.Question{From: traffic.Endpoint(source), To: traffic.Endpoint(destination), Ports: traffic.Ports(portRange)}
}

// lines writes each flow without its rules.
func lines(flows []traffic.Flow) []string {
	written := []string{}
	for _, f := range flows {
		line := fmt.Sprintf("%s: %s -> %s on %s", f.Effect, f.From, f.To, strings.Join(f.Ports, ", "))
		if f.Partly {
			line += " (partly)"
		}
		if len(f.Essential) > 0 {
			line += " [" + strings.Join(f.Essential, "; ") + "]"
		}
		written = append(written, line)
	}
	return written
}
