package probes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
)

const (
	// name is that of the Service and the ServiceAccount, and begins that of most other objects.
	name           = cluster.ProbeName
	controllerName = "calico-gitops"
	nonRootUser    = 65532
)

// origin is what the probes take from the controller's own pods.
type origin struct {
	image       string
	pullPolicy  corev1.PullPolicy
	pullSecrets []corev1.LocalObjectReference
	// apiServer holds the variables that name it, on a cluster without kube-proxy.
	apiServer []corev1.EnvVar
}

func originOf(deployment *appsv1.Deployment) origin {
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "controller" }))]
	return origin{
		image: container.Image, pullPolicy: container.ImagePullPolicy, pullSecrets: pod.ImagePullSecrets,
		apiServer: slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool {
			return v.Name != "KUBERNETES_SERVICE_HOST" && v.Name != "KUBERNETES_SERVICE_PORT"
		}),
	}
}

// builder makes the objects of one request.
type builder struct {
	Request
	origin
	namespace string
}

func labelsOf(role cluster.ProbeRole) labels.Set {
	return labels.Set{cluster.NameLabel: name, cluster.RoleLabel: string(role)}
}

// meta has the NetworkSync own an object, so that the probes go with it even when the controller has gone first.
func (b builder) meta(objectName string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: b.namespace, Name: objectName, Labels: labels.Set{cluster.NameLabel: name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NetworkSync", Name: b.OwnerName, UID: b.OwnerUID}},
	}
}

func fromField(variable, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

// podSpec has no priority class, so that a probe displaces nobody's pod.
func (b builder) podSpec(role cluster.ProbeRole, env ...corev1.EnvVar) corev1.PodSpec {
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(2)),
		ServiceAccountName: name, ImagePullSecrets: b.pullSecrets,
		NodeSelector: labels.Merge(b.NodeSelector, labels.Set{corev1.LabelOSStable: "linux"}),
		Tolerations:  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsUser: new(int64(nonRootUser)), RunAsGroup: new(int64(nonRootUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: "probe", Image: cmp.Or(b.Image, b.image), ImagePullPolicy: b.pullPolicy,
			Command: []string{"/" + name, string(role)},
			// Each processor that Go uses costs memory.
			Env: append(env, corev1.EnvVar{Name: "GOMAXPROCS", Value: "2"}),
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("20Mi")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")},
			},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}

func (b builder) daemonSet(role cluster.ProbeRole, annotations labels.Set, pod corev1.PodSpec) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: b.meta(name + "-" + string(role)), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labelsOf(role)}, RevisionHistoryLimit: new(int32(1)),
		// Nothing depends on them, and a dead node must not stop the others' update.
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))}},
		Template:       corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(role), Annotations: annotations}, Spec: pod},
	}}
}

func (b builder) podProbes() client.Object {
	return b.daemonSet(cluster.PodProbe, labels.Set{cluster.VariantAnnotation: b.PodSettings}, b.podSpec(cluster.PodProbe, fromField("POD_UID", "metadata.uid")))
}

func (b builder) hostProbes() client.Object {
	env := append([]corev1.EnvVar{fromField("POD_NAMESPACE", "metadata.namespace"), fromField("NODE_NAME", "spec.nodeName")}, b.apiServer...)
	pod := b.podSpec(cluster.HostProbe, env...)
	pod.HostNetwork, pod.DNSPolicy, pod.AutomountServiceAccountToken = true, corev1.DNSDefault, new(true)
	if b.RawSockets {
		// Kubernetes gives an added capability only to root.
		pod.SecurityContext.RunAsUser = new(int64(0))
		pod.Containers[0].SecurityContext.Capabilities.Add = []corev1.Capability{"NET_RAW"}
	}
	return b.daemonSet(cluster.HostProbe, labels.Set{cluster.VariantAnnotation: b.hostVariant()}, pod)
}

func (r Request) hostVariant() string {
	if r.RawSockets {
		return "raw-sockets"
	}
	return "unprivileged"
}

func shortHash(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (b builder) newPod(node, question string) client.Object {
	pod := &corev1.Pod{ObjectMeta: b.meta(name + "-new-" + shortHash(node, question)), Spec: b.podSpec(cluster.NewPodProbe)}
	pod.Labels, pod.Annotations = labelsOf(cluster.NewPodProbe), labels.Set{cluster.VariantAnnotation: question}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = node, corev1.RestartPolicyNever
	return pod
}

// service has no selector, so that it has a few endpoints and not one for each node.
func (b builder) service() *corev1.Service {
	return &corev1.Service{ObjectMeta: b.meta(name), Spec: corev1.ServiceSpec{
		IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
		Ports:          []corev1.ServicePort{{Name: "echo", Protocol: corev1.ProtocolTCP, Port: probe.EchoPort, TargetPort: intstr.FromInt32(probe.EchoPort)}},
	}}
}

func (b builder) endpoints(family discoveryv1.AddressType, suffix string, isOfFamily func(netip.Addr) bool) client.Object {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: b.meta(name + suffix), AddressType: family, Endpoints: []discoveryv1.Endpoint{},
		Ports: []discoveryv1.EndpointPort{{Name: new("echo"), Protocol: new(corev1.ProtocolTCP), Port: new(int32(probe.EchoPort))}},
	}
	slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = name, controllerName
	for _, address := range b.Backends {
		if isOfFamily(address) {
			slice.Endpoints = append(slice.Endpoints,
				discoveryv1.Endpoint{Addresses: []string{address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}})
		}
	}
	return slice
}

// fixedObjects are those that do not depend on the nodes, in the order in which they are written. The policy comes before the pods.
func (b builder) fixedObjects() []client.Object {
	return append(b.policies(), b.service(),
		b.endpoints(discoveryv1.AddressTypeIPv4, "-ipv4", netip.Addr.Is4), b.endpoints(discoveryv1.AddressTypeIPv6, "-ipv6", netip.Addr.Is6),
		b.podProbes(), b.hostProbes())
}

func (b builder) nodeObjects() []client.Object {
	var objects []client.Object
	for node, question := range b.NewPods {
		objects = append(objects, b.newPod(node, question))
	}
	for _, node := range b.SessionNodes {
		objects = append(objects, b.nodeStatus(node))
	}
	return objects
}
