//go:build linux

package calico_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// podInterval is the pause between the pods that start during a change.
const podInterval = 15 * time.Second

// startingPods starts a pod on each node, again and again, while the change runs. It returns their addresses.
func (s *site) startingPods(change func()) (started []lab.Endpoint) {
	GinkgoHelper()
	done := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(done)
		change()
	}()
	for round := 0; ; round++ {
		started = append(started, s.startPods(fmt.Sprint("during-", round))...)
		select {
		case <-done:
			return started
		case <-time.After(podInterval):
		}
	}
}

// expectUnnoticed runs a change under streams, while pods start and a policy keeps some others apart.
func (g *gitOps) expectUnnoticed(name string, change func()) {
	GinkgoHelper()
	Expect(g.undergo(name, change).Lost).To(BeZero())
}

// undergo is expectUnnoticed, but leaves it to the caller to judge the lost packets.
func (g *gitOps) undergo(name string, change func()) lab.Loss {
	GinkgoHelper()
	pods, guarded := g.startPods("old"), g.startPods("guarded")
	g.createAll(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: guarded, namespace: default},
  spec: {podSelector: {matchLabels: {app: guarded}}}}`)
	Eventually(g.ctx, streams(pods[:1], guarded)).Should(allCut)
	denied := streams(pods[:1], guarded)

	var started []lab.Endpoint
	result := g.measure(name, pods, func() string {
		started = g.startingPods(change)
		return ""
	})
	Expect(slices.Concat(result.brokenConnections, result.cutStreams)).To(BeEmpty())

	for _, loss := range lab.Stop(denied...) {
		Expect(loss.Lost).To(Equal(loss.Sent), "a packet passed the policy")
	}
	addresses := map[string]bool{}
	for _, pod := range slices.Concat(pods, guarded, started) {
		Expect(addresses).NotTo(HaveKey(pod.IP.String()), "an address was given out twice")
		addresses[pod.IP.String()] = true
	}
	AddReportEntry("pods started meanwhile", len(started))
	g.expectTraffic(pods[:1], slices.Concat(started, g.startPods("new")))
	g.expectUntroubled()
	return result.Loss
}

var _ = DescribeTable("an upgrade goes unnoticed", Label("upgrade"), func(ctx SpecContext, config settings, from, to string) {
	before, after := config.with("version", from), config.with("version", to)
	g := newSite(ctx, before, after).startController()
	g.deploy(before)
	g.expectUnnoticed(from+" to "+to, func() { Expect(g.deploy(after)).NotTo(BeEmpty()) })
},
	Entry("to v3.33 under VXLAN", SpecTimeout(20*time.Minute), vxlan, v332, v333),
	Entry("to v3.33 under BGP", SpecTimeout(20*time.Minute), bgp, v332, v333),
	Entry("from v3.31 straight to v3.33", SpecTimeout(20*time.Minute), vxlan, v331, v333),
)

var _ = It("an upgrade to v3.33 under IPIP costs only the moment in which Felix takes BIRD's routes over", Label("upgrade", "guest"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
	before := lean.encapsulation("IPIP").with("version", v332)
	after := before.with("version", v333)
	g := newSite(ctx, before, after).startController()
	g.deploy(before)
	loss := g.undergo("v3.32 to v3.33 under IPIP", func() { Expect(g.deploy(after)).NotTo(BeEmpty()) })
	Expect(loss.Lost).To(BeNumerically("<=", 3))
	for _, node := range g.Nodes {
		Expect(node.Run("ip", "route")).To(And(ContainSubstring("dev tunl0 proto 80"), Not(ContainSubstring("proto bird"))))
	}
})

// applyUpstream installs Calico's own manifest, without what the lab cannot run: IPIP, and the container that mounts cgroups.
func (s *site) applyUpstream(version string) {
	GinkgoHelper()
	text := strings.ReplaceAll(string(manifesttest.UpstreamFile(Skip, version, "calico.yaml")), "docker.io/calico/", "quay.io/calico/")
	for _, match := range imageField.FindAllStringSubmatch(text, -1) {
		skipWithoutImage(match[1])
	}
	objects := manifesttest.Parse([]byte(text))
	agent, _ := objects.NodeAgent()
	agent = must(agent.Edit(func(u *unstructured.Unstructured) error {
		pod := manifesttest.Template(agent).Spec
		pod.InitContainers = slices.DeleteFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == "mount-bpffs" })
		node := &pod.Containers[0]
		node.Env = slices.DeleteFunc(node.Env, func(v corev1.EnvVar) bool { return v.Name == "CALICO_IPV4POOL_IPIP" })
		node.Env = append(node.Env, corev1.EnvVar{Name: "CALICO_IPV4POOL_IPIP", Value: "Never"}, corev1.EnvVar{Name: "CALICO_IPV4POOL_CIDR", Value: "10.244.0.0/16"})
		return unstructured.SetNestedField(u.Object, must(runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)), "spec", "template", "spec")
	}))
	file := filepath.Join(GinkgoT().TempDir(), "calico.yaml")
	Expect(os.WriteFile(file, objects.With(agent).YAML(), 0o600)).To(Succeed())
	s.kubectl("apply", "--filename", file)
	s.awaitRollouts()
}

var _ = DescribeTable("an old release's own manifest is imported, adopted and upgraded unnoticed", Label("upgrade"), func(ctx SpecContext, version string) {
	s := newSite(ctx, bgp)
	s.applyUpstream(version)
	g := s.startController()

	files, output := g.importCluster(v331)
	Expect(output).To(ContainSubstring("adopting the cluster moves it"))
	commit := func() v1alpha1.NetworkSyncStatus { return g.awaitCommit(g.pushFiles(files)) }
	held := commit()
	Expect(held.Plan.Held).To(ConsistOf(HaveField("ID", "adoption:unmanaged->managed"), HaveField("ID", "version:"+version+"->"+v331)))
	_, approvals := approved(settings{}, held)
	files["lab/networkconfig.yaml"] += "  approvals: [" + strings.Join(approvals, ", ") + "]\n"

	g.expectUnnoticed("adopting "+version, func() { Expect(ready(commit())).To(HaveField("Status", metav1.ConditionTrue)) })
	Expect(g.field("..image", "daemonset/calico-node", "deployment/calico-kube-controllers")).NotTo(ContainSubstring(version))
},
	Entry("v3.27.5", SpecTimeout(20*time.Minute), "v3.27.5"),
	Entry("v3.30.7", SpecTimeout(20*time.Minute), "v3.30.7"),
)
