package netconfig

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func (c *checker) checkWorkloads() {
	release, known := calico.Lookup(c.Version)
	if kubernetes := c.Cluster.KubernetesVersion; known && kubernetes != "" && !release.Tests(kubernetes) {
		c.warn("spec.cluster.kubernetesVersion", fmt.Sprintf("Calico %s is tested on Kubernetes %s to %s, not on %s",
			c.Version, release.MinKubernetes, release.MaxKubernetes, kubernetes), "choose another spec.version, or test it yourself")
	}
	if !c.Node.Privileged {
		c.refuse("spec.node.privileged", "it needs a privileged calico-node", "set privileged to true",
			use{"spec.dataplane", c.Dataplane == v1alpha1.DataplaneEBPF},
			use{"spec.metrics.birdExporter.enabled", c.Metrics.BIRDExporter.Enabled})
	}
	for key, label := range c.Node.NodeSelector {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(label)) > 0 {
			c.fail("spec.node.nodeSelector."+key, "is not a valid label",
				"use up to 63 letters, digits, -, _ and . in the name and in the value")
		} else if key == "kubernetes.io/os" && label != "linux" {
			c.fail("spec.node.nodeSelector."+key, "selects nodes that calico-node cannot run on", "remove it")
		}
	}
	for key := range c.CNI.FeatureControl {
		if key != "ip_addrs_no_ipam" && key != "floating_ips" {
			c.fail("spec.cni.featureControl."+key, "unknown switch", "use ip_addrs_no_ipam or floating_ips")
		}
	}
	if c.APIServer.Enabled && c.APIServer.CABundle == "" {
		c.fail("spec.apiServer.caBundle", "is required with spec.apiServer.enabled",
			"paste the certificate of the CA that issued the server's")
	}
	for _, dir := range calico.HostPaths {
		isMoved := path.Clean(dir.Of(c.Node.HostPaths)) != dir.Default()
		isSharedWithMultus := strings.HasPrefix(dir.MountPath, "/host/")
		c.conflict(isMoved && isSharedWithMultus && c.Multus.Enabled, "spec.node.hostPaths."+dir.Setting, "spec.multus.enabled",
			"Multus is rendered for the usual directories", "install Multus yourself")
	}
	c.checkTypha()
	c.checkKubeControllers()
}

func (c *checker) checkTypha() {
	if !c.Typha.Enabled {
		if c.Metrics.Typha.Enabled {
			c.warn("spec.metrics.typha.enabled", "has no effect with "+c.describeField("spec.typha.enabled"), "turn it off")
		}
		return
	}
	c.conflict(c.Cluster.MaxNodes > 0 && c.Typha.Replicas > c.Cluster.MaxNodes, "spec.typha.replicas", "spec.cluster.maxNodes",
		"a node holds only one typha", "use fewer replicas")
	if name := c.Typha.Name; name == "calico-kube-controllers" || strings.HasSuffix(name, "-autoscaler") {
		c.fail("spec.typha.name", diag.Quote(name)+" is kept for another Deployment", "choose another name")
	}
}

func (c *checker) checkKubeControllers() {
	const field = "spec.kubeControllers.enabled"
	switch needs := needsKubeControllers(c.NetworkConfigSpec); {
	case c.KubeControllers.Enabled || needs == "":
	case needs == "spec.ipam" && c.locate(field).fromGardener:
		if !c.hasWarning(needs) {
			c.warn(field, "leaves calico-kube-controllers out, as in Gardener, so the addresses of removed nodes are never freed",
				"set "+field+" in a NetworkConfig that extends this file")
		}
	case needs == "spec.ipam":
		c.warn(field, "is false, so the addresses of removed nodes are never freed under "+c.describeField(needs), "set it to true")
	default:
		c.conflict(true, field, needs, "calico-kube-controllers does that work", "set enabled to true")
	}
}

func (c *checker) checkResources() {
	requests, limits := c.AutoScaling.Resources, c.AutoScaling.Limits
	for name, pair := range map[string][2]v1alpha1.Resources{
		"node": {requests.Node, limits.Node}, "typha": {requests.Typha, limits.Typha},
		"kubeControllers": {requests.KubeControllers, limits.KubeControllers},
	} {
		request, limit := "spec.autoScaling.resources."+name, "spec.autoScaling.limits."+name
		c.conflict(below(pair[1].CPU, pair[0].CPU), limit+".cpu", request+".cpu", "a limit is at least the request", "raise the limit")
		c.conflict(below(pair[1].Memory, pair[0].Memory), limit+".memory", request+".memory",
			"a limit is at least the request", "raise the limit")
		if pair[1].CPU != "" {
			c.warn(limit+".cpu", "a CPU limit can throttle Calico until its probes fail", "remove it")
		}
		for i, field := range []string{request, limit} {
			if below(pair[i].Memory, "1M") {
				c.fail(field+".memory", pair[i].Memory+" is less than a megabyte",
					"add a unit such as Mi; a small m means thousandths of a byte")
			}
			if below("1024", pair[i].CPU) {
				c.fail(field+".cpu", pair[i].CPU+" is more than 1024 cores", "write millicores with a small m, such as 250m")
			}
		}
	}
}

// below reports whether both quantities are set, and a is less than b.
func below(a, b string) bool {
	first, errFirst := resource.ParseQuantity(a)
	second, errSecond := resource.ParseQuantity(b)
	return errFirst == nil && errSecond == nil && first.Cmp(second) < 0
}

// A listener is a port on the nodes' own network. One that cannot be moved has an owner in place of a field.
type listener struct {
	active       bool
	port         int32
	field, owner string
}

func (c *checker) checkPorts() {
	bgp := listener{active: c.Backend == v1alpha1.BackendBIRD, port: 179, owner: "BGP"}
	if c.BGP != nil && c.BGP.ListenPort != 0 {
		bgp.port, bgp.field = c.BGP.ListenPort, "spec.bgp.listenPort"
	}
	metrics, kubeProxy := c.Metrics, c.Cluster.KubeProxy != v1alpha1.KubeProxyNone
	controllersOnHost := c.KubeControllers.Enabled && c.KubeControllers.HostNetwork
	c.checkListeners([]listener{
		{true, 9099, "", "Felix's health check"},
		{true, 10250, "", "the kubelet"},
		{kubeProxy, 10249, "", "kube-proxy's metrics"},
		{true, 10256, "", "the health check of Services"},
		{c.Typha.Enabled, 5473, "", "typha"},
		{c.Typha.Enabled, 9098, "", "typha's health check"},
		bgp,
		{metrics.Felix.Enabled, metrics.Felix.Port, "spec.metrics.felix.port", ""},
		{metrics.Typha.Enabled && c.Typha.Enabled, metrics.Typha.Port, "spec.metrics.typha.port", ""},
		{metrics.KubeControllers.Enabled && controllersOnHost, metrics.KubeControllers.Port, "spec.metrics.kubeControllers.port", ""},
		{metrics.BIRDExporter.Enabled, metrics.BIRDExporter.Port, "spec.metrics.birdExporter.port", ""},
	})
	c.checkListeners([]listener{
		{c.WireGuard.Enabled, 51820, "", "WireGuard"},
		{c.WireGuard.Enabled, 51821, "", "WireGuard"},
		{true, c.Felix.VXLANPort, "spec.felix.vxlanPort", ""},
	})
}

// checkListeners takes the ports of one protocol, those that cannot be moved first.
func (c *checker) checkListeners(listeners []listener) {
	for i, l := range listeners {
		j := slices.IndexFunc(listeners[:i], func(other listener) bool { return other.active && other.port == l.port })
		switch {
		case !l.active || j < 0:
		case listeners[j].field == "":
			c.fail(l.field, fmt.Sprintf("%d is taken by %s on the same nodes", l.port, listeners[j].owner), "choose another port")
		default:
			c.conflict(true, l.field, listeners[j].field, "both listen on the nodes' network", "choose another port for one")
		}
	}
}

var taggedImage = regexp.MustCompile(`^[\w.:/-]+/[\w.-]+:[\w][\w.-]*$`)

func (c *checker) checkImages() {
	for prefix := range c.Images.Mirrors {
		if _, err := formats["image"](prefix); err != nil {
			c.fail("spec.images.mirrors."+prefix, "is not the start of an image's name", "write it as quay.io or quay.io/calico")
		}
	}
	for image := range c.Images.Digests {
		if !taggedImage.MatchString(image) {
			c.fail("spec.images.digests."+image, "is not an image with a tag", "write the key as quay.io/calico/node:"+c.Version)
		}
	}
}
