//go:build linux

package calico_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"
)

var _ = DescribeTable("calico-apiserver serves what Git holds, and yields a policy to it", Label("apiserver"), func(ctx SpecContext, version string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("calico-api.calico-apiserver.svc", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	without := vxlan.with("version", version)
	config := without.with("apiServer", fmt.Sprintf("{enabled: true, caBundle: %q}", certificate))
	g := newSite(ctx, config).startController()
	g.kubectl("create", "namespace", "calico-apiserver")
	g.kubectl("create", "secret", "generic", "calico-apiserver-certs", "--namespace=calico-apiserver",
		"--from-literal=apiserver.crt="+string(certificate), "--from-literal=apiserver.key="+string(key))
	g.deploy(without)
	g.deploy(config)
	get := func(resource, path string) (string, error) {
		return g.Kubectl(ctx, "get", "--cache-dir="+GinkgoT().TempDir(), resource+".v3.projectcalico.org", "--output=jsonpath={.items[*]"+path+"}")
	}
	Eventually(ctx, get).WithArguments("ippools", ".spec.cidr").Should(Equal("10.244.0.0/16"))

	By("making a policy through the API")
	policy := func(action string) string {
		return `{apiVersion: projectcalico.org/v3, kind: NetworkPolicy, metadata: {name: web, namespace: default},
  spec: {selector: app == 'web', ingress: [{action: ` + action + `}]}}`
	}
	pods := g.startPods("web")
	all := streams(pods, pods)
	Eventually(ctx, all).Should(allFlowing)
	g.createAll(policy("Deny"))
	Eventually(ctx, all).Should(allCut)

	By("taking it over")
	Expect(g.repo.Commit("Allow", map[string]string{"lab/kustomization.yaml": "resources: [web.yaml]", "lab/web.yaml": policy("Allow")})).Error().NotTo(HaveOccurred())
	g.deploy(config)
	Expect(get("networkpolicies", ".spec.ingress[*].action")).To(Equal("Allow"))
	Eventually(ctx, streams(pods, pods)).Should(allFlowing)

	g.deploy(without)
	Expect(g.kubectl("get", "apiservices", "--output=name")).NotTo(ContainSubstring("v3.projectcalico.org"))
	g.expectUntroubled()
},
	Entry(v331, SpecTimeout(10*time.Minute), v331),
	Entry(v332, SpecTimeout(10*time.Minute), v332),
	Entry(v333, SpecTimeout(10*time.Minute), v333),
)
