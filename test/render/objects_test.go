package render_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// validRules may stand in either direction.
var validRules = []string{
	`{action: Allow}`,
	`{action: Log, protocol: 47, notProtocol: UDPLite, metadata: {annotations: {owner: shop}}}`,
	`{action: Deny, protocol: TCP, source: {selector: "app == 'web'", notSelector: has(debug)}, destination: {ports: [80, "8000:8090", http]}}`,
	`{action: Pass, protocol: UDP, ipVersion: 4, source: {nets: [10.0.0.0/8], notNets: [10.1.0.0/16], notPorts: [53]}}`,
	`{action: Allow, protocol: ICMPv6, icmp: {type: 128, code: 0}, notICMP: {type: 3}, destination: {nets: ["fd00::/8"]}}`,
	`{action: Allow, source: {namespaceSelector: global(), selector: all()}, destination: {namespaceSelector: has(team)}}`,
	`{action: Deny, source: {serviceAccounts: {names: [web, db], selector: "role in {'a'}"}}}`,
}

var validRulesFor = map[string][]string{
	"ingress": {
		`{action: Allow, protocol: TCP, http: {methods: [GET, PUT], paths: [{exact: /a}, {prefix: /b}]}}`,
		`{action: Allow, protocol: TCP, source: {services: {name: web, namespace: shop}}, destination: {ports: [443]}}`,
	},
	"egress": {`{action: Allow, destination: {services: {name: db, namespace: shop}}}`},
}

var (
	namespacedSpecs = []string{`{}`, `{order: 10.5, selector: has(app), types: [Ingress, Egress]}`,
		`{tier: guard, order: 100, serviceAccountSelector: "a != 'b'", performanceHints: [AssumeNeededOnEveryNode]}`}
	globalSpecs = append([]string{`{namespaceSelector: has(team), tier: default}`, `{doNotTrack: true, applyOnForward: true}`,
		`{preDNAT: true, applyOnForward: true}`}, namespacedSpecs...)
	stagedSpecs = []string{`{stagedAction: Set}`, `{stagedAction: Learn}`, `{stagedAction: Delete}`}
)

// validSpecs holds where each kind's mutations start from. Policies get rules too.
var validSpecs = map[string][]string{
	"NetworkPolicy":             namespacedSpecs,
	"GlobalNetworkPolicy":       globalSpecs,
	"StagedNetworkPolicy":       slices.Concat(namespacedSpecs, stagedSpecs),
	"StagedGlobalNetworkPolicy": slices.Concat(globalSpecs, stagedSpecs),
	"StagedKubernetesNetworkPolicy": {`{stagedAction: Delete}`, `{podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress],
		ingress: [{from: [{podSelector: {}}, {ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 80, endPort: 90, protocol: TCP}]}]}`},
	"Tier":             {`{}`, `{order: 100, defaultAction: Pass}`},
	"NetworkSet":       {`{nets: [10.0.0.0/8, 192.0.2.1, "fd00::/8"]}`},
	"GlobalNetworkSet": {`{}`, `{nets: [198.51.100.0/24]}`},
	"IPReservation":    {`{reservedCIDRs: [10.0.0.0/28, "fd00::/120"]}`},
	"HostEndpoint": {`{node: a, interfaceName: "*"}`,
		`{node: a, interfaceName: eth0, expectedIPs: [192.0.2.1], profiles: [open], ports: [{name: http, protocol: TCP, port: 80}]}`},
	"BGPFilter": {
		`{exportV4: [{action: Reject, cidr: 10.0.0.0/8, matchOperator: In, prefixLength: {min: 8, max: 24}}], importV4: [{action: Accept}]}`,
		`{importV6: [{action: Accept, cidr: "fd00::/8", matchOperator: NotEqual, source: RemotePeers, interface: "eth*"}]}`,
		`{importV4: [{action: Accept, peerType: eBGP, priority: 10, asPathPrefix: [64496], communities: {values: ["64496:1"]},
			operations: [{setPriority: {value: 5}}, {addCommunity: {value: "1:2:3"}}, {prependASPath: {prefix: [64497]}}]}]}`,
	},
	"BGPPeer": {`{nodeSelector: has(rack), peerSelector: has(reflector), nextHopMode: Self, reversePeering: Manual, maxRestartTime: 90s}`,
		`{node: a, peerIP: 192.0.2.1, asNumber: 64496, reachableBy: 192.0.2.2, sourceAddress: None, ttlSecurity: 1,
			keepOriginalNextHop: true, password: {secretKeyRef: {name: bgp, key: tor}}}`},
	"BGPConfiguration": {`{logSeverityScreen: Debug, listenPort: 178, bindMode: NodeIP, ignoredInterfaces: ["veth*"],
		communities: [{name: ours, value: "64496:1"}], prefixAdvertisements: [{cidr: 10.0.0.0/8, communities: [ours, "1:2"]}]}`},
}

// replacements holds, for some keys, right and wrong values to put in the place of theirs or of an entry of theirs.
var replacements = map[string]string{
	"action defaultAction":     `[Allow, Deny, Log, Pass, Accept, Reject, Drop, ""]`,
	"protocol notProtocol":     `[TCP, UDP, SCTP, ICMP, ICMPv6, UDPLite, GRE, 0, 1, 6, "17", 255, 256]`,
	"ipVersion":                `[4, 6, 5, 0]`,
	"ports notPorts port":      `[0, 1, 65535, 65536, "443", "80,443", "80-90", "90:80", "80:80", "0:10", http, HTTP, a_b, a-very-long-port-name, -1]`,
	"type code min max":        `[0, 32, 33, 128, 129, 254, 255, 256, -1]`,
	"types policyTypes":        `[Ingress, Egress, Both]`,
	"order":                    `[0, -1, 0.25, 1e9, first]`,
	"tier":                     `[default, guard, Guard]`,
	"stagedAction":             `[Set, Delete, Ignore, Remove]`,
	"exact prefix":             `[/, a, "/a?b", "/a b", "/a#b", ""]`,
	"methods names profiles":   `[GET, web, db, open, Not_A_Name]`,
	"name namespace node":      `[web, a.b, Web, a_b, "", "1"]`,
	"interfaceName interface":  `["*", "eth*", eth0.1, "a b", sixteen-letters-x, ""]`,
	"matchOperator":            `[Equal, NotIn, Within, ""]`,
	"value values communities": `["1:2", "65536:1", "65536:1:1", "4294967296:1:1", ours, 0, 7]`,
	"asNumber asPathPrefix":    `[0, 1, "1.10", "65536.1", 2147483647, 4294967296, AS1]`,
	"maxRestartTime":           `[2m, 1h30m, "120", soon]`,
	"nets notNets cidr reservedCIDRs expectedIPs peerIP reachableBy": `[10.0.0.0/8, 10.0.0.1/8, 192.0.2.1, 192.0.2.1/32, 0.0.0.0/0, "::/0",
		"fd00::/8", "fd00::1", "FD00:0::/64", 10.0.0.0/33, 10.0.0/8, "192.0.2.1:179", example.com]`,
	"selector notSelector namespaceSelector serviceAccountSelector nodeSelector peerSelector": `[all(), global(), " global() ", "(global())",
		"global() && has(a)", "a == 'global()'", "a = 'b'", "has(a, b)", "!has(a) || b in {'c'}", "a", ""]`,
}

// additions holds fields to add to the map under a key, or to an entry of the list there.
var additions = map[string]string{
	"spec": `[{preDNAT: true}, {doNotTrack: true}, {applyOnForward: false}, {namespaceSelector: all()}, {stagedAction: Set}, {types: []},
		{types: [Egress]}, {selectr: all()}, {peerSelector: all()}, {localWorkloadSelector: all()}, {asNumber: 64500}]`,
	"ingress egress": `[{http: {methods: [GET]}}, {http: {}}, {icmp: {code: 1}}, {icmp: {type: 8}}, {notICMP: {code: 1}}, {ipVersion: 6},
		{protocol: ICMP}, {notProtocol: ICMPv6}, {destination: {ports: [http]}}, {source: {ports: [1]}}, {ports: [80]}, {source: {}}]`,
	"source destination": `[{services: {name: web}}, {services: {name: web, namespace: shop}}, {services: {}}, {nets: [10.0.0.0/8]},
		{notNets: ["fd00::/8"]}, {selector: all()}, {serviceAccounts: {}}, {notPorts: [dns]}, {nets: []}, {domains: [example.com]}]`,
	"paths operations": `[{exact: /c}, {prefix: /d}, {setPriority: {value: 1}}]`,
}

func parse[T any](text string) (value T) {
	Expect(yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &value)).To(Succeed(), text)
	return value
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// choose picks from the entry of a table that names the key.
func choose(rng *rand.Rand, table map[string]string, key string) (any, bool) {
	for keys, values := range table {
		if slices.Contains(strings.Fields(keys), key) {
			return pick(rng, parse[[]any](values)), true
		}
	}
	return nil, false
}

// randomObject returns an object of projectcalico.org/v3 with up to two mutations, under a name of its own.
func randomObject(rng *rand.Rand, number int) manifest.Object {
	kind := pick(rng, append(slices.Sorted(maps.Keys(validSpecs)), slices.Repeat([]string{"NetworkPolicy", "GlobalNetworkPolicy"}, 5)...))
	spec := parse[map[string]any](pick(rng, validSpecs[kind]))
	name := fmt.Sprintf("n%d", number)
	if strings.HasSuffix(kind, "Policy") && !strings.Contains(kind, "Kubernetes") {
		for _, direction := range []string{"ingress", "egress"} {
			var rules []any
			for range rng.IntN(3) {
				rules = append(rules, parse[any](pick(rng, slices.Concat(validRules, validRulesFor[direction]))))
			}
			if rules != nil {
				spec[direction] = rules
			}
		}
		if tier, ok := spec["tier"].(string); ok {
			name = tier + "." + name
		}
	}
	if rng.IntN(20) == 0 {
		name = pick(rng, []string{"guard.", "default.", "a.b.", "X"}) + fmt.Sprintf("n%d", number)
	}
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "projectcalico.org/v3", "kind": kind, "spec": spec}}
	for range rng.IntN(3) {
		pick(rng, mutations(rng, "spec", spec))()
	}
	u.SetName(name)
	u.SetLabels(pick(rng, []map[string]string{nil, nil, {"team": "shop"}, {"team": "a", "projectcalico.org/namespace": "shop"}}))
	object, err := manifest.FromUnstructured(u)
	Expect(err).NotTo(HaveOccurred())
	return object
}

// mutations lists the edits that can be made to the map under a key, and below it.
func mutations(rng *rand.Rand, parent string, fields map[string]any) []func() {
	edits := []func(){func() {
		if more, ok := choose(rng, additions, parent); ok {
			maps.Copy(fields, more.(map[string]any))
		}
	}}
	visit := func(key string, value any, set func(any)) {
		if inner, ok := value.(map[string]any); ok {
			edits = append(edits, mutations(rng, key, inner)...)
			return
		}
		edits = append(edits, func() {
			if other, ok := choose(rng, replacements, key); ok {
				set(other)
			}
		})
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if rng.IntN(3) == 0 {
			edits = append(edits, func() { delete(fields, key) })
		}
		list, isList := fields[key].([]any)
		if !isList {
			visit(key, fields[key], func(other any) { fields[key] = other })
		}
		for i, item := range list {
			visit(key, item, func(other any) { list[i] = other })
		}
		if len(list) > 0 && rng.IntN(3) == 0 {
			edits = append(edits, func() { fields[key] = append(list, list[0]) })
		}
	}
	return edits
}
