package plan_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

const firstContainer = "/spec/template/spec/containers/0"

// withOwn renders settings, and adds the user's objects.
func withOwn(settings string, documents ...string) manifest.Set {
	GinkgoHelper()
	set := objects(settings)
	for _, document := range documents {
		o := object(document)
		o.Own = true
		set = set.With(o)
	}
	return set
}

// expectHeld takes "" for a change that needs no approval.
func expectHeld(before, after manifest.Set, subject string) {
	GinkgoHelper()
	expectHeldIn(Input{Old: before, New: after}, subject)
}

func expectHeldIn(in Input, subject string) {
	GinkgoHelper()
	p := Make(in)
	Expect(p.Changes).NotTo(BeEmpty())
	if subject == "" {
		Expect(held(p)).To(BeEmpty(), said(p))
		return
	}
	Expect(held(p)).To(ConsistOf(HavePrefix(subject+":")), said(p))
	in.Approvals = held(p)
	Expect(held(Make(in))).To(BeEmpty(), "its approval lets it through")
}

var _ = Describe("a change that looks harmless", func() {
	variable := func(kind, name, value string) string { return patch(kind, name, "add", firstContainer+"/env/-", value) }
	ofNode := func(value string) string { return variable("DaemonSet", "calico-node", value) }
	ofTypha := func(value string) string { return variable("Deployment", "calico-typha", value) }
	annotation := func(name string) string {
		return patch("FelixConfiguration", "default", "add", "/metadata/annotations", "{"+name+": x}")
	}
	const autoHosts, multus = "kubeControllers: {autoHostEndpoints: true}", "multus: {enabled: true}"
	controllers := func(path, value string) string {
		return autoHosts + patch("KubeControllersConfiguration", "default", "add", "/spec/"+path, value)
	}
	const metrics, onHost = "metrics: {felix: {enabled: true}}", "kubeControllers: {autoHostEndpoints: true, hostNetwork: true}"
	metricsPort := func(port int) string {
		return patch("FelixConfiguration", "default", "add", "/spec/prometheusMetricsPort", fmt.Sprint(port))
	}
	// next disables a pool without a tunnel, and adds another.
	next := func(fields string) string {
		return "ipPools: [{name: pods, encapsulation: None, disabled: true}, {name: next, cidr: 10.245.0.0/16, encapsulation: None, " + fields + "}]"
	}
	beside := func(fields string) string {
		return "backend: bird, ipPools: [{name: next, cidr: 10.245.0.0/16, " + fields + "}]"
	}

	DescribeTable("to settings and patches is held only if it can cut traffic",
		func(before, after, subject string) { expectHeld(objects(before), objects(after), subject) },
		Entry("an annotation that Felix reads", "", annotation("config.projectcalico.org/InterfacePrefix"), "felixAnnotation/InterfacePrefix"),
		Entry("its removal", annotation("config.projectcalico.org/InterfacePrefix"), "", "felixAnnotation/InterfacePrefix"),
		Entry("one for metrics, whose port is not checked against the others", "",
			annotation("config.projectcalico.org/PrometheusMetricsPort"), "felixAnnotation/PrometheusMetricsPort"),
		Entry("one for logging", "", annotation("config.projectcalico.org/LogSeverityScreen"), ""),
		Entry("one for the log's prefix, whose value is not checked", "", annotation("config.projectcalico.org/LogPrefix"), "felixAnnotation/LogPrefix"),
		Entry("a prefix that ends its quotes", "", patch("FelixConfiguration", "default", "add", "/spec/logPrefix", `say "no"`), "felix/logPrefix"),
		Entry("a plain one", "", "felix: {extra: {logPrefix: 'denied by %p'}}", ""),
		Entry("usage reports without a pause", "", "felix: {extra: {usageReportingInterval: 0s}}", "felix/usageReportingInterval"),
		Entry("weekly ones", "", "felix: {extra: {usageReportingInterval: 168h}}", ""),
		Entry("one that Felix does not read", "", annotation("example.com/owner"), ""),
		Entry("eBPF, in another spelling of true", "", ofNode(`{name: FELIX_BPFENABLED, value: "1"}`), "dataplane"),
		Entry("no failsafe ports", "", "node: {env: {FELIX_FAILSAFEINBOUNDHOSTPORTS: none}}", "felixNone/failsafeInboundHostPorts"),
		Entry("none in place of a value", "felix: {extra: {interfaceExclude: a}}", "felix: {extra: {interfaceExclude: none}}", "felix/interfaceExclude"),
		Entry("no log file", "", ofNode("{name: FELIX_LOGFILEPATH, value: none}"), ""),
		Entry("variables from a ConfigMap outside Git", "",
			patch("DaemonSet", "calico-node", "add", firstContainer+"/envFrom/-", "{configMapRef: {name: other}}"), "pod/configMaps/calico-node"),
		Entry("one such variable", "", ofNode("{name: FELIX_VXLANPORT, valueFrom: {configMapKeyRef: {name: other, key: port}}}"), "pod/configMaps/calico-node"),
		Entry("no readiness probe", "", patch("DaemonSet", "calico-node", "remove", firstContainer+"/readinessProbe", "0"), "pod/readiness"),
		Entry("a slower one", "", patch("DaemonSet", "calico-node", "replace", firstContainer+"/readinessProbe/periodSeconds", "20"), ""),
		Entry("every BIRD restarting at once", plain, plain+", node: {maxUnavailable: 100%}", "pod/maxUnavailable"),
		Entry("every node, where Felix has the routes", "", "node: {maxUnavailable: 100%}", ""),
		Entry("a role that Kubernetes overwrites", "", patch("ClusterRole", "calico-node", "add", "/aggregationRule", "{}"), "ClusterRole/calico-node"),

		Entry("Felix's metrics on its health port", metrics, metrics+metricsPort(9099), "port/9099"),
		Entry("on typha's port", metrics, metrics+metricsPort(5473), "port/5473"),
		Entry("on that port without a typha", noTypha+", "+metrics, noTypha+", "+metrics+metricsPort(5473), ""),
		Entry("on BGP's", plain+", "+metrics, plain+", "+metrics+metricsPort(179), "port/179"),
		Entry("on the API server's, by a setting", metrics, "metrics: {felix: {enabled: true, port: 6443}}", "port/6443"),
		Entry("on the kubelet's, by a variable", metrics, metrics+ofNode(`{name: FELIX_PROMETHEUSMETRICSPORT, value: "10250"}`), "port/10250"),
		Entry("turned on where a patch has put them", metricsPort(9099), metrics+metricsPort(9099), "port/9099"),
		Entry("moving off a shared port", metrics+metricsPort(9099), metrics, ""),
		Entry("typha's health on Felix's port", "", ofTypha(`{name: TYPHA_HEALTHPORT, value: "9099"}`), "port/9099"),
		Entry("the same in lower case, which typha reads too", "", ofTypha(`{name: typha_healthport, value: "9099"}`), "port/9099"),
		Entry("kube-controllers' metrics there, on the nodes' network", onHost,
			onHost+patch("KubeControllersConfiguration", "default", "add", "/spec/prometheusMetricsPort", "9099"), "port/9099"),
		Entry("on the pods' network", autoHosts, controllers("prometheusMetricsPort", "9099"), ""),

		Entry("a host port for kube-controllers", "",
			patch("Deployment", "calico-kube-controllers", "add", firstContainer+"/ports", "[{containerPort: 9094, hostPort: 10250}]"), "Deployment/kube-system/calico-kube-controllers"),
		Entry("a sidecar for typha, on the nodes' network", "",
			patch("Deployment", "calico-typha", "add", "/spec/template/spec/containers/-", "{name: more, image: more}"), "Deployment/kube-system/calico-typha"),
		Entry("arguments that replace typha's program", "",
			patch("Deployment", "calico-typha", "add", firstContainer+"/args", "[other]"), "Deployment/kube-system/calico-typha"),
		Entry("a sidecar for kube-controllers, on the pods'", "",
			patch("Deployment", "calico-kube-controllers", "add", "/spec/template/spec/containers/-", "{name: more, image: more}"), ""),
		Entry("other arguments for Multus", multus, multus+patch("DaemonSet", "multus", "add", firstContainer+"/args", "[--multus-conf-file=none]"), "DaemonSet/kube-system/multus"),
		Entry("another command for an optional container", "", patch("DaemonSet", "calico-node", "replace", "/spec/template/spec/initContainers/0/command", "[ip, route, flush, all]"),
			"DaemonSet/kube-system/calico-node"),

		Entry("typha alone using the nodes' pod ranges", "", ofTypha(`{name: USE_POD_CIDR, value: "true"}`), "env/calico-typha/USE_POD_CIDR"),
		Entry("such a typha starting", noTypha, ofTypha(`{name: USE_POD_CIDR, value: "true"}`), "env/calico-typha/USE_POD_CIDR"),
		Entry("such a typha stopping", ofTypha(`{name: USE_POD_CIDR, value: "true"}`), noTypha, ""),
		Entry("calico-node alone using them", routed, routed+ofTypha(`{name: USE_POD_CIDR, value: "false"}`), "env/calico-typha/USE_POD_CIDR"),
		Entry("typha reading another cluster", "", ofTypha("{name: K8S_API_ENDPOINT, value: other}"), "env/calico-typha/K8S_API_ENDPOINT"),
		Entry("typha's memory", "", ofTypha("{name: GOMEMLIMIT, value: 1GiB}"), ""),
		Entry("a template of host endpoints", autoHosts, controllers("controllers/node/hostEndpoint/templates", "[{generateName: a, interfacePattern: eth0}]"), "KubeControllersConfiguration/default"),
		Entry("fewer Services with an address", autoHosts, controllers("controllers/loadBalancer/assignIPs", "RequestedServicesOnly"), "KubeControllersConfiguration/default"),
		Entry("kube-controllers' logging", autoHosts, controllers("logSeverityScreen", "Debug"), ""),
		Entry("the bandwidth plugin going", "cni: {bandwidth: true}", "", ""),

		Entry("a next pool like the last", plain, next("blockSize: 24"), ""),
		Entry("one that BGP does not announce", plain, next("disableBGPExport: true"), "pool/next"),
		Entry("one without NAT", plain, next("natOutgoing: false"), "pool/next"),
		Entry("one that pods must ask for", plain, next("assignmentMode: Manual"), "disabled/pods"),
		Entry("one for some nodes", plain, next("nodeSelector: has(a)"), "disabled/pods"),
		Entry("one to which WireGuard's addresses move", plain+", "+wireGuard, next("blockSize: 24")+", "+wireGuard, "disabled/pods"),
		Entry("a second pool without the tunnel", "backend: bird", beside("encapsulation: None"), "pool/next"),
		Entry("enabling that", beside("encapsulation: None, disabled: true"), beside("encapsulation: None"), "disabled/next"),
		Entry("the same, for pods that ask", "backend: bird", beside("encapsulation: None, assignmentMode: Manual"), ""),
		Entry("a disabled pool, which ends NAT to its range", "backend: bird", beside("disabled: true"), "pool/next"),
		Entry("the removal of one that can have had no other use", beside("disabled: true, encapsulation: None, natOutgoing: false"), "backend: bird", "pool/next"),
		Entry("a disabled pool where nothing is masqueraded", "ipPools: [{name: pods, natOutgoing: false}]",
			"ipPools: [{name: pods, natOutgoing: false}, {name: next, cidr: 10.245.0.0/16, disabled: true}]", ""),
	)

	DescribeTable("to a ConfigMap that calico-node mounts",
		func(path, subject string) {
			mounted := fmt.Sprintf("\npatches: [{target: {kind: DaemonSet}, patch: '[%s, %s]'}]",
				"{op: add, path: /spec/template/spec/volumes/-, value: {name: files, configMap: {name: files}}}",
				"{op: add, path: "+firstContainer+"/volumeMounts/-, value: {name: files, mountPath: "+path+"}}")
			holding := func(text string) manifest.Set {
				return withOwn(mounted, "{apiVersion: v1, kind: ConfigMap, metadata: {name: files, namespace: kube-system}, data: {file: "+text+"}}")
			}
			expectHeld(objects(""), holding("a"), subject)
			expectHeld(holding("a"), holding("b"), subject)
		},
		Entry("is held for BIRD's templates", "/etc/calico/confd/templates", "pod/files/calico-node"),
		Entry("is not for certificates", "/etc/ssl/certs", ""),
	)

	document := func(apiVersion, kind, metadata, rest string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest)
	}
	host := func(name, spec string) string {
		return document(calicoV1, "HostEndpoint", "name: "+name, "spec: {profiles: [projectcalico-default-allow], "+spec+"}")
	}
	eth0, everyInterface := host("a", "node: a, interfaceName: eth0"), "\n"+host("all", "node: a, interfaceName: '*'")
	dns := func(spec string) string {
		return document("apps/v1", "Deployment", "name: coredns, namespace: kube-system", "spec: {"+spec+"}")
	}
	service := func(name, spec string) string {
		return document("v1", "Service", "namespace: kube-system, name: "+name, "spec: {"+spec+"}")
	}
	dnsService := service("kube-dns", "selector: {a: b}, ports: [{port: 53}]")
	kubeSystem := func(metadata string) string { return document("v1", "Namespace", "name: kube-system, "+metadata, "") }
	quota := func(namespace string) string {
		return document("v1", "ResourceQuota", "name: q, namespace: "+namespace, "")
	}
	serviceRanges := document(calicoV1, "BGPConfiguration", "name: default", "spec: {serviceExternalIPs: [{cidr: 192.0.2.0/24}]}")
	filter := document(calicoV1, "BGPFilter", "name: f", "spec: {importV4: [{action: Reject}]}")
	team := func(metadata string) string { return document("v1", "Namespace", "name: team, "+metadata, "") }
	const teamPool = "ipPools: [{name: team, cidr: 10.245.0.0/16, namespaceSelector: has(team)}]"
	role := func(rules string) string {
		return document("rbac.authorization.k8s.io/v1", "Role", "name: bgp, namespace: kube-system", "rules: ["+rules+"]") + "\n"
	}
	const readsSecrets = "{apiGroups: [''], resources: [secrets], verbs: [watch]}"
	binding := func(account string) string {
		return document("rbac.authorization.k8s.io/v1", "RoleBinding", "name: bgp, namespace: kube-system",
			"roleRef: {kind: Role, name: bgp}, subjects: [{kind: ServiceAccount, name: "+account+"}]")
	}

	DescribeTable("to the user's objects is held only if it can cut traffic",
		func(settings, before, after, subject string) {
			lines := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) }
			expectHeld(withOwn(settings, lines(before)...), withOwn(settings, lines(after)...), subject)
		},
		Entry("Service ranges where no BGP runs", "", "", serviceRanges, "bgp/serviceExternalIPs"),
		Entry("their removal", "", serviceRanges, "", ""),
		Entry("a peer with a static route", ipip, "",
			filter+"\n"+document(calicoV1, "BGPPeer", "name: p", "spec: {peerIP: 192.0.2.1, filters: [f], reachableBy: 192.0.2.2}"), "BGPPeer/p"),

		Entry("a host endpoint on another interface", "", eth0, host("a", "node: a, interfaceName: eth1"), "HostEndpoint/a"),
		Entry("on another node", "", eth0, host("a", "node: b, interfaceName: eth0"), "HostEndpoint/a"),
		Entry("on the interface of another address", "", host("a", "node: a, expectedIPs: [192.0.2.1]"), host("a", "node: a, expectedIPs: [192.0.2.2]"), "HostEndpoint/a"),
		Entry("with another address on its interface", "", eth0, host("a", "node: a, interfaceName: eth0, expectedIPs: [192.0.2.2]"), ""),
		Entry("giving way to an automatic one", autoHosts, eth0, "", "HostEndpoint/a"),
		Entry("giving way to one for every interface", "", eth0+everyInterface, everyInterface, "HostEndpoint/a"),
		Entry("giving way to none", "", eth0, "", ""),

		Entry("cluster DNS scaled to nothing", "", dns("replicas: 2"), dns("replicas: 0"), "Deployment/kube-system/coredns"),
		Entry("removed", "", dns("replicas: 2"), "", "Deployment/kube-system/coredns"),
		Entry("scaled up", "", dns("replicas: 2"), dns("replicas: 3"), ""),
		Entry("its Service selecting other pods", "", dnsService, service("kube-dns", "selector: {a: c}, ports: [{port: 53}]"), "Service/kube-system/kube-dns"),
		Entry("its Service removed", "", dnsService, "", "Service/kube-system/kube-dns"),
		Entry("its Service with one more port", "", dnsService, service("kube-dns", "selector: {a: b}, ports: [{port: 53}, {port: 9153}]"), ""),
		Entry("kube-proxy's account removed", "", document("v1", "ServiceAccount", "name: kube-proxy, namespace: kube-system", ""), "", "ServiceAccount/kube-system/kube-proxy"),

		Entry("a Service that claims an address", "", service("web", ""), service("web", "externalIPs: [192.0.2.1]"), "Service/kube-system/web"),
		Entry("one that gives it up", "", service("web", "externalIPs: [192.0.2.1]"), service("web", ""), "Service/kube-system/web"),
		Entry("a namespace that names another pool", "", team(""), team(`annotations: {cni.projectcalico.org/ipv4pools: '["typo"]'}`), "Namespace/team"),
		Entry("a new one that names a pool", "", "", team(`annotations: {cni.projectcalico.org/ipv4pools: '["pods"]'}`), ""),
		Entry("one that a pool begins to select", teamPool, team(""), team("labels: {team: a}"), "Namespace/team"),
		Entry("one with a label that no pool reads", teamPool, team(""), team("labels: {owner: a}"), ""),
		Entry("an APIService over Calico's group", "", "", document("apiregistration.k8s.io/v1", "APIService", "name: v1.crd.projectcalico.org", "spec: {}"),
			"APIService/v1.crd.projectcalico.org"),
		Entry("calico-node's role for passwords losing a rule", "", role(readsSecrets)+binding("calico-node"), role("")+binding("calico-node"), "Role/kube-system/bgp"),
		Entry("that role gaining one", "", role("")+binding("calico-node"), role(readsSecrets)+binding("calico-node"), ""),
		Entry("its binding removed", "", role(readsSecrets)+binding("calico-node"), role(readsSecrets), "RoleBinding/kube-system/bgp"),
		Entry("another account's removed", "", role(readsSecrets)+binding("other"), "", ""),

		Entry("Pod Security that refuses calico-node", "", kubeSystem(""), kubeSystem("labels: {pod-security.kubernetes.io/enforce: baseline}"),
			"admission/pod-security.kubernetes.io/enforce"),
		Entry("Pod Security that admits it", "", kubeSystem(""), kubeSystem("labels: {pod-security.kubernetes.io/enforce: privileged}"), ""),
		Entry("a node selector for all of kube-system", "", "", kubeSystem("annotations: {scheduler.alpha.kubernetes.io/node-selector: a=b}"),
			"admission/scheduler.alpha.kubernetes.io/node-selector"),
		Entry("a quota on Calico's pods", "", "", quota("kube-system"), "ResourceQuota/kube-system/q"),
		Entry("a quota on others", "", "", quota("shop"), ""),
	)

	It("is held for another order of the CNI plugins", func() {
		chain := func(first, second string) manifest.Set {
			config := fmt.Sprintf(`{"name": "k8s-pod-network", "plugins": [{"type": %q}, {"type": %q}]}`, first, second)
			data := fmt.Sprintf("data: {calico_backend: vxlan, cni_network_config: %q}", config)
			return objects("").With(object(document("v1", "ConfigMap", "name: calico-config, namespace: kube-system", data)))
		}
		expectHeld(chain("calico", "portmap"), chain("portmap", "calico"), "cni/order")
	})

	It("is held for an annotation that a live FelixConfiguration lacks, and not for one that only it has", func() {
		live := func(set manifest.Set) manifest.Set {
			felix := find(set, "FelixConfiguration", "default")
			return set.With(object(strings.Replace(felix, `"metadata":{`, `"metadata":{"uid":"1",`, 1)))
		}
		without, with := objects(""), objects(annotation("config.projectcalico.org/InterfacePrefix"))
		Expect(held(Make(Input{Old: live(without), New: with, Live: true}))).To(ConsistOf(HavePrefix("felixAnnotation/")))
		Expect(held(Make(Input{Old: live(with), New: objects("felix: {logSeverityScreen: Debug}"), Live: true}))).To(BeEmpty())
	})
})
