package plan

import (
	"cmp"
	"strconv"
)

// harmlessComponentVariables are those of typha and kube-controllers that leave Calico's data as it is, or keep the pod
// from turning ready if they are wrong, or are judged as a setting.
var harmlessComponentVariables = []string{
	"LOG_LEVEL", "TYPHA_LOG*", "TYPHA_PROMETHEUS*", "TYPHA_HEALTH*", "TYPHA_MAXCONNECTIONS*", "TYPHA_SHUTDOWN*", "TYPHA_CONNECTION*",
	"TYPHA_*FILE", "TYPHA_CLIENT*", "TYPHA_K8S*", "TYPHA_SERVER*", "*DATASTORETYPE", "DATASTORE_TYPE", "ETCD_*", "KUBERNETES_SERVICE_*",
	"ENABLED_CONTROLLERS", "AUTO_HOST_ENDPOINTS", "GOMAXPROCS", "GOGC", "GOMEMLIMIT", "TZ",
}

// readVariablesOf records the other variables of typha or kube-controllers. Every Felix takes its routes and policies from typha.
func (v *view) readVariablesOf(w *workload, container string) {
	env, ofAgent := w.env(w.container(container), v.config), v.agent.env(v.agent.container(nodeContainer), v.config)
	record := func(name, value string) { v.settings[subjectOf("env", container+"/"+name)] = value }
	// Typha works out the nodes' pod ranges for Felix, so leaving this out matters too.
	usesPodCIDR, _ := strconv.ParseBool(take(env, "USE_POD_CIDR"))
	if agentDoes, _ := strconv.ParseBool(ofAgent["USE_POD_CIDR"]); container == typhaName && usesPodCIDR != agentDoes {
		record("USE_POD_CIDR", strconv.FormatBool(usesPodCIDR))
	}
	for name, value := range env {
		// One that calico-node has too is judged there.
		if value != ofAgent[name] && !matches(name, harmlessComponentVariables) {
			record(name, digest(value))
		}
	}
}

func ofTypha(d *difference) bool { return matches(d.name, []string{typhaName + "/*"}) }

func stopsTypha(d *difference) bool { return !d.new.Typha }

// changesControllersOutput holds where kube-controllers would write other host endpoints, or take addresses from Services.
func changesControllersOutput(d *difference) bool {
	return d.id == controllersCR && d.old.controllersOutput() != d.new.controllersOutput()
}

func (v *view) controllersOutput() string {
	controllers := v.controllers()
	output := []any{cmp.Or(controllers.LoadBalancer.AssignIPs, "AllServices")}
	if node := controllers.Node; v.hasAutoHostEndpoints() {
		output = append(output, cmp.Or(node.SyncLabels, "Enabled"), cmp.Or(node.HostEndpoint.CreateDefaultHostEndpoint, "Enabled"))
		output = append(output, node.HostEndpoint.Templates...)
	}
	return digest(output)
}

// controllersSpec is the part of a KubeControllersConfiguration that bears on traffic.
type controllersSpec struct {
	LoadBalancer struct{ AssignIPs string }
	Node         struct {
		SyncLabels   string
		HostEndpoint struct {
			AutoCreate, CreateDefaultHostEndpoint string
			Templates                             []any
		}
	}
}

func (v *view) controllers() controllersSpec {
	var content struct {
		Spec struct{ Controllers controllersSpec }
	}
	o, _ := v.set.Get(controllersCR)
	decode(o, &content)
	return content.Spec.Controllers
}
