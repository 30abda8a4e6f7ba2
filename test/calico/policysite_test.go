//go:build linux

package calico_test

import (
	"encoding/json"
	"net/netip"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// policySite is a site that runs policytest's world.
type policySite struct {
	*gitOps
	config settings
	// known is the world as the product reads it from the API server.
	known endpoints.Known

	pods, nodes, outside []peer
	markerPods           []lab.Endpoint
	// sources remembers what sourceFor has returned.
	sources map[[2]peer]peer

	// written holds the objects that the test wrote, as against the controller.
	written    manifest.Set
	markers    int
	sourcePort uint16
}

// peer is one address of a pod, of a node, or of the machine outside.
type peer struct {
	lab.Endpoint
	// namespace is empty for all but pods.
	namespace, name string
}

func (p peer) isPod() bool  { return p.namespace != "" }
func (p peer) isNode() bool { return !p.isPod() && p.Node != "" }

// policySettings keep Calico's own pods out of the policies' reach, and pods' addresses in their packets.
func policySettings(version, encapsulation string) settings {
	return vxlan.with("version", version).with("kubeControllers", "{hostNetwork: true}").with("cluster", clusterWith(apiEndpoint)).
		pools("{name: first, cidr: 10.244.0.0/16, encapsulation: "+encapsulation+", natOutgoing: false}", ipv6Pool)
}

// newPolicySite has no Calico yet. Several specs can share it.
func newPolicySite(config settings) *policySite {
	GinkgoHelper()
	g := newSite(sharedContext(), config).startGit()
	// A policy with doNotTrack can stop kube-proxy's translation.
	g.installController(g.apiServerFlag())
	return &policySite{gitOps: g, config: config, sources: map[[2]peer]peer{}}
}

func (s *policySite) install() {
	GinkgoHelper()
	s.createAdminPolicyCRDs()
	s.deploy(s.config)
	world := policytest.World()
	s.createWorld(world)
	s.startMarkerPods()

	var routed []lab.Endpoint
	for _, workload := range world.Workloads {
		for _, endpoint := range s.awaitPod(workload.Namespace, workload.Name) {
			Expect(workload.Pods[0].Addresses).To(ContainElement(endpoint.IP))
			s.pods, routed = append(s.pods, peer{endpoint, workload.Namespace, workload.Name}), append(routed, endpoint)
		}
	}
	for i, node := range world.Nodes {
		for _, address := range node.Addresses {
			s.nodes = append(s.nodes, peer{Endpoint: s.Nodes[i].Endpoint(address), name: node.Name})
		}
	}
	outside, err := s.AddOutside(policytest.Outside(), routed)
	Expect(err).NotTo(HaveOccurred())
	for _, endpoint := range outside {
		s.outside = append(s.outside, peer{Endpoint: endpoint, name: endpoint.IP.String()})
	}
	s.known = endpoints.Read(s.list("namespaces,serviceaccounts,pods,services,nodes"))
	s.expectMarkerClosed()
	s.write(nil)
	s.expectEverythingArrives()
}

// adminKinds returns the cluster-wide kinds of Kubernetes that the release enforces.
func (s *policySite) adminKinds() (kinds []string, version string) {
	if s.config["version"] == v331 {
		return []string{"AdminNetworkPolicy", "BaselineAdminNetworkPolicy"}, "v1alpha1"
	}
	return []string{"ClusterNetworkPolicy"}, "v1alpha2"
}

// createAdminPolicyCRDs stands in for the Kubernetes project's CRDs. Calico looks for them when it starts.
func (s *policySite) createAdminPolicyCRDs() {
	GinkgoHelper()
	// The controller has no right to these kinds until a user grants it.
	Expect(s.Client.Create(s.ctx, objects(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: admin-policies},
  rules: [{apiGroups: [policy.networking.k8s.io], resources: ["*"], verbs: [get, list, watch, create, patch, delete]}]}`)[0].Unstructured())).To(Succeed())
	s.kubectl("create", "clusterrolebinding", "admin-policies", "--clusterrole=admin-policies", "--serviceaccount=calico-gitops:calico-gitops")
	kinds, version := s.adminKinds()
	for _, kind := range kinds {
		plural := strings.TrimSuffix(strings.ToLower(kind), "y") + "ies"
		Expect(s.Client.Create(s.ctx, objects(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ` + plural + `.policy.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: policy.networking.k8s.io
  scope: Cluster
  names: {kind: ` + kind + `, plural: ` + plural + `}
  versions:
    - name: ` + version + `
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`)[0].Unstructured())).To(Succeed())
	}
}

func (s *policySite) createWorld(world endpoints.Known) {
	GinkgoHelper()
	var all []client.Object
	for name, labels := range world.Namespaces {
		all = append(all, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	}
	for name, labels := range world.Accounts {
		// Kubernetes makes that one.
		if name.Name != "default" {
			all = append(all, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: labels}})
		}
	}
	for name, service := range world.Services {
		all = append(all, serviceOf(name, service))
	}
	for _, workload := range world.Workloads {
		all = append(all, podOf(workload))
	}
	for _, object := range all {
		Expect(s.Client.Create(s.ctx, object)).To(Succeed())
	}
	for _, node := range world.Nodes {
		for key, value := range node.Labels {
			s.kubectl("label", "node", node.Name, key+"="+value)
		}
	}
}

func serviceOf(name endpoints.Name, service endpoints.Service) *corev1.Service {
	// Only a headless Service has both families in a cluster whose Service range has one.
	spec := corev1.ServiceSpec{
		Selector: service.Selector, ClusterIP: corev1.ClusterIPNone, IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
	}
	for i, target := range service.Targets {
		port := corev1.ServicePort{
			Name: string(rune('a' + i)), Port: int32(1000 + i), Protocol: corev1.Protocol(target.Protocol.String()),
			TargetPort: intstr.FromInt32(int32(target.Port)),
		}
		if target.Name != "" {
			port.TargetPort = intstr.FromString(target.Name)
		}
		spec.Ports = append(spec.Ports, port)
	}
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: spec}
}

func podOf(workload endpoints.Workload) *corev1.Pod {
	GinkgoHelper()
	container := corev1.Container{Name: "main", Image: "pause"}
	for _, port := range workload.Ports {
		container.Ports = append(container.Ports,
			corev1.ContainerPort{Name: port.Name, Protocol: corev1.Protocol(port.Protocol.String()), ContainerPort: int32(port.Port)})
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name, Labels: workload.Labels},
		Spec:       corev1.PodSpec{NodeName: workload.Pods[0].Node, ServiceAccountName: workload.Account, Containers: []corev1.Container{container}},
	}
	if wanted := workload.Pods[0].Addresses; len(wanted) > 0 {
		text, err := json.Marshal(wanted)
		Expect(err).NotTo(HaveOccurred())
		pod.Annotations = map[string]string{"cni.projectcalico.org/ipAddrs": string(text)}
	}
	return pod
}

func (s *policySite) awaitPod(namespace, name string) (found []lab.Endpoint) {
	GinkgoHelper()
	Eventually(s.ctx, func() (err error) {
		var pod corev1.Pod
		if err = s.Client.Get(s.ctx, client.ObjectKey{Namespace: namespace, Name: name}, &pod); err == nil {
			found, err = s.Endpoints(&pod)
		}
		return err
	}).WithTimeout(installTimeout).Should(Succeed())
	return found
}

func (s *policySite) list(resources string) manifest.Set {
	GinkgoHelper()
	var list unstructured.UnstructuredList
	Expect(list.UnmarshalJSON([]byte(s.kubectl("get", resources, "--all-namespaces", "--output=json")))).To(Succeed())
	var all []manifest.Object
	for _, item := range list.Items {
		object, err := manifest.FromUnstructured(&item)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, object)
	}
	return manifest.NewSet(all...)
}

// sourceFor returns the address that a node's kernel picks for packets to a peer.
func (s *policySite) sourceFor(from, to peer) peer {
	GinkgoHelper()
	node := s.node(from.Node)
	text, err := node.Run("ip", "-json", "route", "get", to.IP.String())
	Expect(err).NotTo(HaveOccurred())
	var routes []struct{ Prefsrc netip.Addr }
	Expect(json.Unmarshal([]byte(text), &routes)).To(Succeed())
	from.Endpoint = node.Endpoint(routes[0].Prefsrc)
	return from
}

func (s *policySite) node(name string) *lab.Node {
	GinkgoHelper()
	for _, node := range s.Nodes {
		if node.Name == name {
			return node
		}
	}
	Fail("there is no node " + name)
	return nil
}
