package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

func TestPolicy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Policy")
}

const (
	v31, v32 = "v3.31.7", "v3.32.1"

	v3, stored = "projectcalico.org/v3", "crd.projectcalico.org/v1"
	global     = "GlobalNetworkPolicy/web"
)

// object builds Kind/name. The name may go on with more metadata.
func object(apiVersion, kindAndName, spec string) manifest.Object {
	kind, name, _ := strings.Cut(kindAndName, "/")
	return manifesttest.Parse(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}", apiVersion, kind, name, spec))[0]
}

func ingress(rule string) string { return "{types: [Ingress], ingress: [" + rule + "]}" }

func lines(problems []policy.Problem) []string {
	var all []string
	for _, problem := range problems {
		all = append(all, problem.String()+"; "+problem.Fix)
	}
	return all
}

func part(o manifest.Object, key string) []byte {
	var parts map[string]json.RawMessage
	Expect(o.Decode(&parts)).To(Succeed())
	return parts[key]
}
