package plan

import (
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// implied is the class of a difference that another change, or none, accounts for.
const implied Risk = ""

// rule judges the differences of one topic. The first that applies wins.
type rule struct {
	topic string
	// when is nil for a rule that always applies.
	when condition
	risk Risk
	// says is the summary, with the placeholders that textFor knows.
	says string
}

const (
	movePool        = "add a pool with another name and range, disable this one, recreate its pods, and then remove it."
	changesProvider = "Goes from {from} to {to}, and the two would fight over each node. Build a new cluster, or migrate by hand and then adopt the result."
	patchDowngrade  = "Downgrades Calico from {from} to {to}, node by node, and so gives up the fixes between them."
	singledOut      = "The ranges in {singlingOut} treat it unlike the other pools, so a pod that starts in it may lose flows."
	usedOutside     = "Its range {useOutside}, and pods would no longer reach what has an address there."
	routedUnlike    = "Its {poolField} is unlike that of the other pools, so a pod that starts in it may not reach what theirs do."
)

// rules is everything that the planner knows about the risk of a change to Calico.
var rules = []rule{
	{"install", nil, Rolling, "Installs Calico {to}."},
	{"adoption", nil, Disruptive, "Takes over a Calico that was installed another way, and drops the settings that Git does not hold. {restarts}"},
	{"handover", nil, Disruptive, "Takes Calico over from the Tigera operator, node by node, and drops the settings that Git does not hold. Until the operator's install is deleted, it can be undone."},
	{"handoverNodes", nil, Forbidden, "Leaves {from} without calico-node, which the operator runs there. Select those nodes too."},
	{"handoverBGP", nil, Forbidden, "Drops the operator's {from}, on which BGP sessions depend. Move that to spec.bgp under the operator first."},
	{"prune", nil, Disruptive, "Deletes more than 20 of your own objects at once. If they are policies, what they allowed or denied changes."},
	{"provider", nil, Forbidden, changesProvider},
	{"datastore", nil, Forbidden, "Switches the datastore from {from} to {to}, which loses every address allocation. Migrate the data with calicoctl, and then adopt the result."},
	{"datastoreAPI", with("datastore"), implied, ""},
	{"datastoreAPI", to(string(v1alpha1.DatastoreAPINative)), Forbidden, "Moves Calico's data from {from} to {to}, where it would start on an empty store and hand out addresses twice. Uninstall the controller, copy the data with Calico's DatastoreMigration, and then adopt the result."},
	{"datastoreAPI", nil, Forbidden, "Moves Calico's data from {from} to {to}, where it would start on an empty store and hand out addresses twice. Calico has no way back; keep spec.datastore.api."},

	{"version", all(lowersPatch, either(cutsOrOpensEverything, beyondAnalysis)), Disruptive, patchDowngrade},
	{"version", lowersPatch, Rolling, patchDowngrade},
	{"version", all(sameMinor, either(cutsOrOpensEverything, beyondAnalysis)), Disruptive, "Moves Calico from {from} to {to}, node by node."},
	{"version", sameMinor, Rolling, "Moves Calico from {from} to {to}, node by node."},
	{"version", upgradesDirectly, Disruptive, "Upgrades Calico from {from} to {to}. A minor upgrade changes defaults and stored data, and cannot be rolled back."},
	{"version", all(downgrades, abandonsUpgrade), Rolling, "Gives up the unfinished upgrade to {from}, and returns to {to}."},
	{"version", downgrades, Forbidden, "Downgrades Calico from {from} to {to}, which cannot read what the newer one stored. Stay on the minor version that runs, and fix forward."},
	{"version", nil, Forbidden, "Goes from {from} to {to}, which is further than one upgrade can. {wayAround}"},
	{"skew", to(none), implied, ""},
	{"skew", nil, Disruptive, "Runs {name} {to} beside a calico-node of another minor version, which Calico does not support. Set spec.version in place of an image tag."},

	{"pool", all(etcd, from(none)), Disruptive, "Adds pool {name} ({to}), if etcd holds none of its family."},
	{"pool", etcd, Disruptive, "Stops creating pool {name} ({from}). The pool itself stays in etcd."},
	{"pool", all(from(none), either(exemptsFromNAT, onlyStopsNAT)), Disruptive, "Adds the disabled pool {name}, so traffic to {to} is no longer masqueraded and needs a route back to the pods."},
	{"pool", all(from(none), singledOutByPolicy), Disruptive, "Adds pool {name} ({to}). " + singledOut},
	{"pool", all(from(none), routedUnlikeOtherPools), Disruptive, "Adds pool {name} ({to}). " + routedUnlike},
	{"pool", all(from(none), isEnabled, mayBeUsedOutside), Disruptive, "Adds pool {name} ({to}). " + usedOutside},
	{"pool", from(none), Safe, "Adds pool {name} ({to}). Running pods keep their addresses."},
	{"pool", all(isEnabled, not(revertsUnusedPool)), Forbidden, "Removes pool {name} ({from}) before it was disabled, so its pods lose their routes and NAT. Set disabled: true, recreate its pods, and then remove it."},
	{"pool", inUse, Forbidden, "Removes pool {name} ({from}) while it is in use. Recreate the pods, or replace the nodes, that calico-gitops status lists for it, and then remove it."},
	{"pool", either(exemptsFromNAT, onlyStopsNAT), Disruptive, "Removes the disabled pool {name}, so traffic to {from} is masqueraded from now on."},
	{"pool", nil, Safe, "Removes pool {name} ({from}), which hands out no addresses."},
	{"cidr", nil, Forbidden, "Edits the range of pool {name} from {from} to {to}, which strands its pods. Instead, " + movePool},
	{"blockSize", nil, Forbidden, "Edits the block size of pool {name} from {from} to {to}, so blocks overlap and pods share addresses. Keep {from}, or " + movePool},
	{"encapsulation", sameTunnel, Disruptive, "Switches pool {name} from {from} to {to} on all nodes at once. That changes whether packets within a subnet are encapsulated."},
	{"encapsulation", to("None"), Disruptive, "Turns off the {from} overlay of pool {name}. Traffic between nodes stops unless the network routes pod addresses."},
	{"encapsulation", nil, Disruptive, "Switches pool {name} from {from} to {to} on all nodes at once. Traffic between nodes pauses while routes move."},
	{"natOutgoing", to("true"), Disruptive, "Masquerades traffic that leaves pool {name}, so its peers see the nodes' addresses."},
	{"natOutgoing", nil, Disruptive, "Stops masquerading traffic that leaves pool {name}. Pods reach only what has a route back to them."},
	{"disabled", all(to("false"), singledOutByPolicy), Disruptive, "Enables pool {name}. " + singledOut},
	{"disabled", all(to("false"), routedUnlikeOtherPools), Disruptive, "Enables pool {name}. " + routedUnlike},
	{"disabled", all(to("false"), mayBeUsedOutside), Disruptive, "Enables pool {name}. " + usedOutside},
	{"disabled", to("false"), Safe, "Enables pool {name} for new pods."},
	{"disabled", all(endsVXLANAddresses, not(leavesNoPool)), Disruptive, "Disables pool {name}, the last of its family that gives the nodes a VXLAN address. Its pods lose their routes, so the controller refuses this while it has any. To drain it, set allowedUses: [Tunnel] first."},
	{"disabled", leavesNoPool, Disruptive, "Disables pool {name}, the last of its family, so no new pod can start."},
	{"disabled", movesTunnelAddresses, Disruptive, "Disables pool {name}. Running pods keep their addresses, but each node's tunnel takes one from another pool, which drops its packets for a moment."},
	{"disabled", leavesPodsWithoutPool, Disruptive, "Disables pool {name}, and no other is known to select all of its nodes and namespaces. Where none does, no new pod can start."},
	{"disabled", nil, Safe, "Disables pool {name}. Running pods keep their addresses, and new ones use another pool."},
	{"disableBGPExport", noBGP, Safe, "Sets disableBGPExport of pool {name} to {to}, which has no effect where no BGP runs."},
	{"disableBGPExport", nil, Disruptive, "Sets disableBGPExport of pool {name} to {to}, which changes the routes that peers learn."},
	{"nodeSelector", nil, Disruptive, "Changes the nodes that use pool {name} from {from} to {to}. A node that it leaves takes a tunnel address from another pool, which drops its packets for a moment. One that no pool selects loses its tunnel, and cannot start pods."},
	{"namespaceSelector", nil, Disruptive, "Changes the namespaces that use pool {name} from {from} to {to}. A namespace that no pool selects cannot start pods."},
	{"allowedUses", nil, Disruptive, "Changes the uses of pool {name} from {from} to {to}. Pods or tunnels may be left without addresses."},
	{"assignmentMode", nil, Disruptive, "Changes pool {name} from {from} to {to} assignment, and so which pods get its addresses."},

	{"backend", nil, Disruptive, "Changes who programs routes between nodes from {from} to {to}, node by node."},
	{"ipam", to("host-local"), Forbidden, "Goes from {from} to host-local, for which no migration exists: addresses would be handed out twice. Build a new cluster."},
	{"ipam", nil, Disruptive, "Moves address allocation from {from} to {to}. No pod can start anywhere while a node migrates, and it cannot be rolled back."},
	{"ipFamilies", nil, Disruptive, "Changes the address families from {from} to {to}. Running pods keep the addresses that they have."},
	{"ipAutodetection", nil, Disruptive, "Changes how nodes find their {name} address from {from} to {to}. A node that picks another one moves its tunnels and BGP sessions."},
	{"mtu", nil, Disruptive, "Changes the MTU from {from} to {to}. Long packets are dropped where the two ends, or the network, disagree."},
	{"dataplane", nil, Disruptive, "Switches the data plane from {from} to {to}. Open connections can break, and NodePorts misbehave while nodes differ. Under eBPF an older UDP flow can stay cut until it pauses."},
	{"wireguard", nil, Disruptive, "Turns WireGuard {to}. Traffic between nodes moves to another path, with another MTU."},
	{"autoHostEndpoints", nil, Disruptive, "Turns automatic host endpoints {to}, which changes whether global policies apply to the nodes themselves."},
	{"flannel", named("Network", "IPv6Network"), Forbidden, "Edits flannel's range from {from} to {to}, which the nodes' pod ranges fix. Build a new cluster."},

	{"typha", to("on"), Rolling, "Starts typha, and then moves each node over to it."},
	{"typha", nil, Rolling, "Moves each node over to the API server, and then stops typha."},
	{"typhaService", with("typha"), implied, ""},
	{"typhaMissing", to(none), implied, ""},
	{"typhaMissing", nil, Disruptive, "Leaves calico-node waiting for a typha that has no Service or no pods, so nothing new is programmed. Set spec.typha.enabled to false instead."},
	{"typhaTLS", either(with("typha"), handsOver), implied, ""},
	{"typhaTLS", nil, Disruptive, "Changes TLS between Felix and typha. A node gets no updates until both have restarted."},

	{"bgpMesh", endsWithoutBGP, Safe, "Turns the BGP mesh {to}, which has no effect where no BGP runs."},
	{"bgpMesh", to("off"), Disruptive, "Turns the BGP mesh off. Every route that no other peer gives is withdrawn."},
	{"bgpMesh", nil, Disruptive, "Turns the BGP mesh on, so every node peers with every other and routes can move."},
	{"bgp", all(named("service*IPs"), endsWithoutBGP, not(removed)), Disruptive, "Sets BGP's {name} to {to}. Even where no BGP runs, Felix drops what a node would forward to those ranges."},
	{"bgp", endsWithoutBGP, Safe, "Sets BGP's {name} to {to}, which has no effect where no BGP runs."},
	{"bgp", named("logSeverityScreen"), Safe, "Sets BGP's {name} to {to}."},
	{"bgp", nil, Disruptive, "Changes BGP's {name} from {from} to {to} on all nodes at once. Sessions can reset, and routes change."},

	{"felix", followsMTU, implied, ""},
	{"felix", all(named("nftablesMode", "bpfKubeProxy*"), with("dataplane")), implied, ""},
	{"felix", all(named("wireguardEnabled*"), with("wireguard", "ipFamilies")), implied, ""},
	{"felix", all(named("ipv6Support"), with("ipFamilies")), implied, ""},
	{"felix", all(named("ipipEnabled", "vxlanEnabled"), to(none)), Safe, "Lets Felix derive {name} from the pools."},
	{"felix", stopsFelix, Disruptive, "Sets Felix's {name} to {to}, on which Felix can fail on every node. New pods then get no network."},
	{"felix", harmlessInFelix, Safe, "Changes Felix's {name} from {from} to {to}."},
	{"felix", all(named("healthHost"), to("localhost", "127.0.0.1", "0.0.0.0")), Safe, "Changes Felix's {name} from {from} to {to}, where the probes still reach it."},
	{"felix", all(named("bpf*"), noEBPF), Safe, "Sets Felix's {name} to {to}, which has no effect without eBPF."},
	{"felix", nil, Disruptive, "Changes Felix's {name} from {from} to {to}, which is not known to be harmless."},
	{"felixNone", either(changesFelixField, harmlessInFelix), implied, ""},
	{"felixNone", removed, Disruptive, "Gives Felix's {name} its default again, which is not known to be harmless."},
	{"felixNone", nil, Disruptive, "Sets Felix's {name} to none, which empties it or turns it off, and is not known to be harmless."},
	{"felixAnnotation", all(harmlessInFelix, not(named("prometheus*")), not(named(uncheckedFelixFields...))), Safe, "{verb} the annotation that overrides Felix's {name}."},
	{"felixAnnotation", nil, Disruptive, "{verb} the annotation that overrides Felix's {name} on all nodes at once, which is not known to be harmless."},

	{"cni", named("name"), Forbidden, "Renames the CNI network from {from} to {to}, so the addresses of running pods are lost track of. Keep {from}."},
	{"cni", all(named("ipam"), with("ipam", "ipFamilies")), implied, ""},
	{"cni", named("cniVersion"), Disruptive, "Changes the CNI version from {from} to {to}. New pods get no network where the runtime, Multus or a chained plugin refuses it."},
	{"cni", all(named("bandwidth"), from(none)), Disruptive, "Chains the bandwidth plugin, which Calico does not install. No new pod starts on a node that lacks it."},
	{"cni", named("log_*", "bandwidth"), Rolling, "Changes {name} in the CNI configuration, for new pods."},
	{"cni", nil, Disruptive, "Changes {name} in the CNI configuration, which is not known to be harmless to new pods."},
	{"env", all(named("USE_POD_CIDR"), with("ipam")), implied, ""},
	{"env", all(named("IP", "IP6", "CALICO_ROUTER_ID"), with("ipFamilies", "backend")), implied, ""},
	{"env", named("CLUSTER_TYPE"), implied, ""},
	{"env", named("KUBERNETES_SERVICE_*", "ETCD_*_FILE", "CALICO_STARTUP_LOGLEVEL", "CALICO_DISABLE_FILE_LOGGING", "BGP_LOGSEVERITYSCREEN",
		"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "TZ"), Rolling, "Changes calico-node's variable {name}."},
	{"env", all(ofTypha, stopsTypha), implied, ""},
	{"env", named(typhaName + "/USE_POD_CIDR"), Disruptive, "Changes whether typha agrees with calico-node on USE_POD_CIDR. While they differ, Felix can keep restarting on every node, and new pods get no network."},
	{"env", named(typhaName+"/*", controllersID.Name+"/*"), Disruptive, "Changes the variable {name}, which is not known to be harmless."},
	{"env", nil, Disruptive, "Changes calico-node's variable {name}, which is not known to be harmless."},
	{"container", all(named("kube-flannel", "stop-masquerading"), changesNAT), implied, ""},
	{"container", named("stop-masquerading"), Disruptive, "{verb} the container that ends flannel's masquerading. Without NAT, pods reach only what has a route back to them. To keep it, set natOutgoing: true."},
	{"container", named("cleanup-routes"), Disruptive, "{verb} the container that deletes BIRD's routes whenever calico-node starts."},
	{"container", named("add-snat-rule-to-upstream-dns"), Disruptive, "{verb} the container that masquerades pods' queries to the nodes' name servers."},
	{"container", nil, Disruptive, "{verb} container {name} of the node agent: its command, variables, privileges or host paths."},
	{"hostPath", nil, Disruptive, "Moves the nodes' directory {name} from {from} to {to}, where their other programs may not look. To keep it, set spec.node.hostPaths.{name}."},
	{"pod", named("nodeSelector", "affinity", "tolerations"), Disruptive, "Changes the node agent's {name}. A node that it leaves gets no more routes or policy, and cannot start pods."},
	{"pod", named("files/*"), Disruptive, "Changes the files that are mounted into the node agent, which can replace Felix's settings or BIRD's templates."},
	{"pod", named("configMaps/*"), Disruptive, "Changes which variables the node agent takes from ConfigMaps that Git does not hold, whose values are not known."},
	{"pod", all(named("readiness", "maxUnavailable"), removed), implied, ""},
	{"pod", named("maxUnavailable"), Disruptive, "Lets every node's BIRD restart at once. No peer then keeps their routes, so any later restart can drop packets."},
	{"pod", named("readiness"), Disruptive, "Lets calico-node be ready without Felix, so a rollout would go on to every node although Felix fails."},
	{"pod", nil, Disruptive, "Changes the node agent's {name}, which is not known to be harmless."},

	{"port", removed, implied, ""},
	{"port", nil, Disruptive, "Gives port {name} of the nodes to more than one listener ({to}). The one that starts later fails, also at any later restart."},
	{"admission", removed, implied, ""},
	{"admission", nil, Disruptive, "Sets {name} on Calico's namespace. A calico-node that it keeps from a node is not replaced when it next stops."},
	{"crds", nil, Safe, "Updates the CRDs. None is ever deleted."},
	{"object", renamedByUpgrade, implied, ""},
	{"object", beyondAnalysis, Disruptive, "{verb} {name}. It is not known what that does to traffic: {doubt}."},
	{"object", all(cutsOrOpensEverything, not(staysInNamespace)), Disruptive, "{verb} {name}, which {traffic}."},
	{"object", all(cutsOrOpensEverything, holdsAllCuts), Disruptive, "{verb} {name}, which {traffic}. spec.traffic.holdCuts is All."},
	{"object", breaksClusterServices, Disruptive, "{verb} {name}, on which Services or cluster DNS depend."},
	{"object", claimsAddresses, Disruptive, "{verb} {name}, with a new external IP. Every node then sends what is meant for that address and port to the Service."},
	{"object", choosesOtherPools, Disruptive, "{verb} {name}, so that its new pods may get addresses from another pool, or none."},
	{"object", shadowsCalicoAPI, Disruptive, "{verb} {name}, which can hide Calico's own objects from it."},
	{"object", takesOwnGrantFromCalico, Disruptive, "{verb} {name} so that Calico loses a permission that it may need, as for a BGP password."},
	{"object", all(changesOwn("Service"), cutsService), Disruptive, "{verb} {name}, which can cut the connections to it."},
	{"object", all(changesOwn("Deployment"), reachesNode), Disruptive, "{verb} {name}, whose pods can change their node's network or hold its ports."},
	{"object", all(changesOwn("Deployment"), stopsServing), Disruptive, "{verb} {name}, so that a port of its pods is no longer served, at least for a time."},
	{"object", all(changesOwn("Deployment"), either(joinsService, leavesService)), Disruptive, "{verb} {name}, so that other pods get the connections to a Service."},
	{"object", all(changesOwn("Deployment"), changesWhatPoliciesSelect), Disruptive, "{verb} {name}, whose pods get labels or an account that policies may treat differently."},
	{"object", cutsOrOpensEverything, Rolling, "{verb} {name}, which {traffic}."},
	{"object", all(meetsUnreadPolicies, staysInNamespace, not(holdsAllCuts)), Rolling, "{verb} {name}. Calico's own policies are in etcd and were not read, so it may cut flows of its namespace."},
	{"object", meetsUnreadPolicies, Disruptive, "{verb} {name}. Calico's own policies are in etcd and were not read, so it may cut flows."},
	{"object", all(opens, not(takesAccessFromCalico)), Safe, "{verb} {name}, which opens flows and cuts nothing."},
	{"object", kind("Namespace"), Safe, "{verb} {name}."},
	{"object", sameContent, Safe, "Changes the labels or annotations of {name}."},
	{"object", all(nodeAgent, removed), Forbidden, "Removes {name}, so nothing runs the network. To uninstall Calico, remove the controller first and then Calico by hand."},
	{"object", changesControllersOutput, Disruptive, "{verb} {name}, and with it the nodes' host endpoints, or which Services get an address."},
	{"object", all(kind("DaemonSet"), not(modified)), Disruptive, "{verb} {name}, which runs on every node and can change its network."},
	{"object", all(kind("DaemonSet", "Deployment"), samePods), Safe, "Changes {name} without restarting its pods."},
	{"object", all(kind("DaemonSet"), own), Disruptive, "Restarts your own {name}, which runs on every node and can change its network."},
	{"object", changesNodeCommand, Disruptive, "Changes a command or its arguments in {name}, which runs on every node and can change its network."},
	{"object", patchesWayToNode, Disruptive, "Gives {name} a host port, or another program that can change its node's network."},
	{"object", all(kind("DaemonSet", "Deployment"), modified), Rolling, "Restarts {name}: {detail}."},
	{"object", kind("Deployment", "VerticalPodAutoscaler", "APIService", "KubeControllersConfiguration"), Rolling, "{verb} {name}."},
	{"object", readForMeaning, Safe, "{verb} {name}, with no effect of its own."},
	{"object", all(kind("ConfigMap"), named("*/kube-system/kube-proxy", "*/kube-system/coredns")), Disruptive, "{verb} {name}, on which Services depend."},
	{"object", readByWorkload, Rolling, "{verb} {name}, which running pods read."},
	{"object", takesAccessFromCalico, Disruptive, "{verb} {name} so that Calico loses a permission or an address that it may need."},
	{"object", limitsCalicoPods, Disruptive, "{verb} {name}, which applies to Calico's pods too. One that it refuses is not replaced when it next stops."},
	{"object", reservesMostOfPool, Disruptive, "{verb} {name}, so that most of a pool is reserved. Once the rest is used, no new pod can start from it."},
	{"object", kind("ConfigMap", "Service", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "PodDisruptionBudget",
		"PriorityClass", "ResourceQuota", "LimitRange", "ServiceMonitor", "PodMonitor", "PrometheusRule", "NetworkAttachmentDefinition",
		"IPReservation", "CalicoNodeStatus"), Safe, "{verb} {name}."},
	{"object", kind("Staged*"), Safe, "{verb} {name}, which is not enforced."},
	{"object", analysed, Safe, "{verb} {name}, which cuts nothing and opens nothing."},
	{"object", kind("NetworkPolicy", "NetworkSet"), Safe, "{verb} {name}, which Calico does not read."},
	{"object", all(kind("BGPPeer", "BGPFilter"), endsWithoutBGP), Safe, "{verb} {name}, which has no effect where no BGP runs."},
	{"object", onlyAnnounces, Safe, "Adds {name}, to which the nodes announce routes. Its filters let them learn none."},
	{"object", filtersOnlyNewPeers, Safe, "Adds {name}, which only new peers use."},
	{"object", all(kind("BGPPeer"), from(none), addsStaticRoute), Disruptive, "Adds {name}, whose reachableBy changes the nodes' route to that address."},
	{"object", all(kind("BGPPeer"), from(none)), Disruptive, "Adds {name}, whose routes the nodes would take, even for their own pods. A new peer is safe if it has a peerIP, and a filter that rejects every import."},
	{"object", kind("BGPPeer", "BGPFilter"), Disruptive, "{verb} {name}. Sessions can reset, and routes change."},
	{"object", nil, Disruptive, "{verb} {name}, which is not known to be harmless."},
}

// unknown judges what no rule does.
var unknown = rule{risk: Disruptive, says: "Changes {subject}, which is not known to be harmless."}

func ruleFor(d *difference) rule { return firstRule(rules, d) }

func firstRule(table []rule, d *difference) rule {
	for _, r := range table {
		if r.topic == d.topic && (r.when == nil || r.when(d)) {
			return r
		}
	}
	return unknown
}

func (r rule) describe(d *difference) Change {
	return Change{
		ID: changeID(d.subject, d.from, d.to), Risk: r.risk, Subject: d.subject, From: token(d.from), To: token(d.to),
		Summary: diag.OneLine(d.fillIn(r.says) + d.effectOfSettings()),
	}
}

// change adds what Calico needs first.
func (r rule) change(d *difference) Change {
	change := r.describe(d)
	if r.risk != Forbidden {
		change.Prerequisites = d.prerequisites()
	}
	return change
}

// fillIn replaces the placeholders in a rule's summary.
func (d *difference) fillIn(summary string) string {
	var filled strings.Builder
	for summary != "" {
		plain, rest, found := strings.Cut(summary, "{")
		filled.WriteString(plain)
		if !found {
			break
		}
		var placeholder string
		placeholder, summary, _ = strings.Cut(rest, "}")
		filled.WriteString(d.textFor(placeholder))
	}
	return filled.String()
}

func (d *difference) textFor(placeholder string) string {
	const longestValue = 80
	switch placeholder {
	case "subject":
		return d.subject
	case "name":
		return d.name
	case "verb":
		return d.verb()
	case "from":
		return diag.Truncate(d.from, longestValue)
	case "to":
		return diag.Truncate(d.to, longestValue)
	case "wayAround":
		return wayAround(d.from, d.to)
	case "restarts":
		return d.restartSentence()
	case "traffic":
		return d.effectOnTraffic()
	case "singlingOut":
		return diag.Enumerate(d.singlingOutPool(), 3)
	case "poolField":
		return d.unlikeOtherPools()
	case "useOutside":
		return d.useOutside()
	case "doubt":
		return d.impact().Unknown
	case "agent":
		return d.new.agent.ID.String()
	case "keys":
		return d.configKeysText()
	case "detail":
		return d.templateDetail()
	}
	return "{" + placeholder + "}"
}
