package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A listener is a TCP port on the nodes' own network. Its port is 0 if it is turned off.
type listener struct {
	name string
	port int
}

// usualListeners are not in Git. Calico's metrics try again every second, and so take such a port when its owner restarts.
var usualListeners = []listener{
	{"ssh", 22}, {"dns", 53}, {"etcd", 2379}, {"etcd", 2380}, {"etcd", 2381}, {"kube-apiserver", 6443},
	{"calico-gitops", 9440}, {"calico-gitops", 9441}, {"kubelet", 10248}, {"kubelet", 10250}, {"kube-proxy", 10249}, {"kube-proxy", 10256},
	{"kube-controller-manager", 10257}, {"kube-scheduler", 10259},
}

// readPorts records each port that has more than one listener. The settings refuse most of that, but a patch gets past them.
func (v *view) readPorts() {
	names := map[int][]string{}
	for _, l := range slices.Concat(usualListeners, v.agentListeners(), v.typhaListeners(), v.controllersListeners()) {
		names[l.port] = append(names[l.port], l.name)
	}
	for port, sharing := range names {
		if port != 0 && len(sharing) > 1 {
			v.settings[subjectOf("port", strconv.Itoa(port))] = strings.Join(sharing, "+")
		}
	}
}

func (v *view) agentListeners() []listener {
	listeners := []listener{{"felix-health", v.felix.healthPort}, {"felix-metrics", v.felix.metricsPort}}
	if v.runsBIRD() {
		listeners = append(listeners, listener{"bgp", number(v.setting("bgp/listenPort"))})
	}
	for _, arg := range v.agent.container("bird-exporter").Args {
		if strings.HasPrefix(arg, "-web.listen-address=") {
			listeners = append(listeners, listener{"bird-exporter", number(arg[strings.LastIndex(arg, ":")+1:])})
		}
	}
	return listeners
}

func (v *view) typhaListeners() []listener {
	i := slices.IndexFunc(v.set, isTypha)
	if i < 0 {
		return nil
	}
	typha := workloadOf(v.set[i])
	// Typha ignores the case of its variables' names.
	env := map[string]string{}
	for name, value := range typha.env(typha.container(typhaName), v.config) {
		env[strings.ToUpper(name)] = value
	}
	listeners := []listener{
		{"typha", cmp.Or(number(env["TYPHA_SERVERPORT"]), 5473)},
		{"typha-health", cmp.Or(number(env["TYPHA_HEALTHPORT"]), 9098)},
	}
	if isTrue(env["TYPHA_PROMETHEUSMETRICSENABLED"]) {
		listeners = append(listeners, listener{"typha-metrics", cmp.Or(number(env["TYPHA_PROMETHEUSMETRICSPORT"]), 9093)})
	}
	return listeners
}

func (v *view) controllersListeners() []listener {
	deployment, _ := v.set.Get(controllersID)
	if !workloadOf(deployment).pod().HostNetwork {
		return nil
	}
	var configuration struct {
		Spec struct{ PrometheusMetricsPort int }
	}
	configuration.Spec.PrometheusMetricsPort = 9094
	o, _ := v.set.Get(controllersCR)
	decode(o, &configuration)
	return []listener{{"kube-controllers-metrics", configuration.Spec.PrometheusMetricsPort}}
}
