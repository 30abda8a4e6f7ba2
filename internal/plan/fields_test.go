package plan_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

// ruling is the decision on one setting: from the settings in context, changing it to value has this risk.
type ruling struct {
	context, value string
	risk           Risk
}

// noObjects is the risk of a setting that only informs checks, or says where to find other input.
const noObjects Risk = "none"

const (
	withPeer   = ipip + ", bgp: {" + peer + "}"
	withTLS    = "typha: {tls: {serverSecretName: s, clientSecretName: c}}"
	withSecret = ipip + ", bgp: {peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 65001, password: {secretKeyRef: {name: s, key: k}}}]}"
	static     = "autoScaling: {mode: static}"
	endpoint   = "cluster: {apiEndpoint: {host: 10.0.0.1}}"
)

// rulings has an entry for every field of NetworkConfig, or for a block whose fields are all alike.
var rulings = map[string]ruling{
	"extends": {risk: noObjects}, "base": {risk: noObjects}, "crds": {risk: noObjects}, "components": {risk: noObjects}, "approvals": {risk: noObjects},
	"addComponents": {risk: noObjects}, "removeComponents": {risk: noObjects}, "approvalsFrom": {risk: noObjects},
	"traffic":  {"", "{holdCuts: All}", noObjects},
	"version":  {"", "v3.32.1", Disruptive},
	"provider": {"", "canal", Forbidden},
	"ipam":     {ipip, "host-local", Forbidden},
	"backend":  {"", "bird", Disruptive},
	"mtu":      {"", "1400", Disruptive},

	"cluster.serviceCIDRs":      {"", "[10.96.0.0/12]", noObjects},
	"cluster.nodeCIDRs":         {"", "[10.250.0.0/16]", noObjects},
	"cluster.podCIDRs":          {"", "[10.244.0.0/14]", noObjects},
	"cluster.nodeMTU":           {"", "9000", noObjects},
	"cluster.maxNodes":          {"", "10", noObjects},
	"cluster.kubernetesVersion": {"", "'1.34'", noObjects},
	"cluster.routingDomain":     {"", "eu", noObjects},
	"cluster.kubeProxy":         {ebpf + ", " + endpoint, "none", Disruptive},
	"cluster.apiEndpoint.host":  {endpoint, "10.0.0.2", Rolling},
	"cluster.apiEndpoint.port":  {endpoint, "443", Rolling},
	"datastore.type":            {etcd + ", typha: {enabled: false}", "kubernetes, endpoints: null", Forbidden},
	"datastore.api":             {"version: v3.32.1", "projectcalico.org/v3", Forbidden},
	"datastore.endpoints":       {etcd, "['https://10.0.0.2:2379']", Disruptive},
	"datastore.secretName":      {etcd, "certs", Rolling},

	"ipamConfig.strictAffinity":     {"", "true", Disruptive},
	"ipamConfig.autoAllocateBlocks": {"ipamConfig: {strictAffinity: true}", "false", Disruptive},
	"ipamConfig.maxBlocksPerHost":   {"ipamConfig: {strictAffinity: true}", "4", Disruptive},
	"ipPools.name":                  {risk: noObjects},
	"ipPools.cidr":                  {"", "10.245.0.0/16", Forbidden},
	"ipPools.blockSize":             {"", "24", Forbidden},
	"ipPools.encapsulation":         {"", "VXLANCrossSubnet", Disruptive},
	"ipPools.natOutgoing":           {"", "false", Disruptive},
	"ipPools.nodeSelector":          {twoPools, "has(a)", Disruptive},
	"ipPools.namespaceSelector":     {"ipPools: [{name: pods, allowedUses: [Workload]}, {name: next, cidr: 10.245.0.0/16}]", "has(a)", Disruptive},
	"ipPools.allowedUses":           {twoPools, "[Workload]", Disruptive},
	"ipPools.assignmentMode":        {twoPools, "Manual", Disruptive},
	"ipPools.disabled":              {twoPools, "true", Disruptive},
	"ipPools.disableBGPExport":      {ipip, "true", Disruptive},
	"ipAutodetection.ipv4":          {"", "interface=eth0", Disruptive},
	"ipAutodetection.ipv6":          {dualStack, "interface=eth0", Disruptive},
	"dataplane":                     {"", "ebpf", Disruptive},
	"wireguard.enabled":             {"", "true", Disruptive},

	"felix.logSeverityScreen":           {"", "Debug", Safe},
	"felix.reportingInterval":           {"", "30s", Safe},
	"felix.usageReportingEnabled":       {"", "true", Safe},
	"felix.bpfLogLevel":                 {ebpf, "Info", Safe},
	"felix.defaultEndpointToHostAction": {"", "Drop", Disruptive},
	"felix.serviceLoopPrevention":       {"", "Reject", Disruptive},
	"felix.iptablesBackend":             {"", "NFT", Disruptive},
	"felix.chainInsertMode":             {"", "Append", Disruptive},
	"felix.natPortRange":                {"", "'32768:65535'", Disruptive},
	"felix.vxlanPort":                   {"", "8472", Disruptive},
	"felix.vxlanVNI":                    {"", "1", Disruptive},
	"felix.mtuIfacePattern":             {"", "'^bond.*'", Disruptive},
	"felix.floatingIPs":                 {"", "Enabled", Disruptive},
	"felix.featureDetectOverride":       {"", "ChecksumOffloadBroken=true", Disruptive},
	"felix.bpfExternalServiceMode":      {ebpf, "DSR", Disruptive},
	"felix.extra":                       {"", "{removeExternalRoutes: false}", Disruptive},

	"underlay.snatToUpstreamDNS":       {routed, "true", Disruptive},
	"underlay.noSNATToNodes":           {routed + ", cluster: {nodeCIDRs: [10.250.0.0/16]}", "true", Disruptive},
	"underlay.cleanupRoutes":           {routed, "true", Disruptive},
	"underlay.clearNetworkUnavailable": {routed, "true", Safe},

	"bgp.asNumber":                       {ipip, "65000", Disruptive},
	"bgp.nodeToNodeMeshEnabled":          {withPeer, "false", Disruptive},
	"bgp.listenPort":                     {ipip, "1790", Disruptive},
	"bgp.serviceClusterIPs":              {ipip, "[10.96.0.0/12]", Disruptive},
	"bgp.serviceExternalIPs":             {ipip, "[192.0.2.0/24]", Disruptive},
	"bgp.serviceLoadBalancerIPs":         {ipip, "[192.0.2.0/24]", Disruptive},
	"bgp.routeReflectors.nodeSelector":   {ipip, "has(rr)", Disruptive},
	"bgp.communities":                    {ipip + ", bgp: {communities: [{name: a, value: '1:1'}], prefixAdvertisements: [{cidr: 10.0.0.0/8, communities: [a]}]}", "[{name: a, value: '1:2'}]", Disruptive},
	"bgp.prefixAdvertisements":           {ipip, "[{cidr: 10.0.0.0/8, communities: ['1:1']}]", Disruptive},
	"bgp.filters":                        {ipip, "[{name: f, exportV4: [{action: Reject}]}]", Disruptive},
	"bgp.peers.localASNumber":            {withPeer, "65010", Disruptive},
	"bgp.peers.nextHopMode":              {withPeer, "Self", Disruptive},
	"bgp.peers.name":                     {risk: noObjects},
	"bgp.peers.node":                     {withPeer, "a", Disruptive},
	"bgp.peers.nodeSelector":             {withPeer, "has(a)", Disruptive},
	"bgp.peers.peerIP":                   {withPeer, "192.0.2.2", Disruptive},
	"bgp.peers.asNumber":                 {withPeer, "65002", Disruptive},
	"bgp.peers.peerSelector":             {ipip + ", bgp: {peers: [{name: tor, peerSelector: has(a)}]}", "has(b)", Disruptive},
	"bgp.peers.sourceAddress":            {withPeer, "None", Disruptive},
	"bgp.peers.password":                 {withSecret, "{secretKeyRef: {name: other, key: k}}", Disruptive},
	"bgp.peers.filters":                  {withPeer, "[f]", Disruptive},
	"bgp.peers.numAllowedLocalASNumbers": {withPeer, "2", Disruptive},
	"bgp.peers.keepOriginalNextHop":      {withPeer, "true", Disruptive},
	"bgp.peers.maxRestartTime":           {withPeer, "60s", Disruptive},
	"bgp.peers.ttlSecurity":              {withPeer, "2", Disruptive},

	"cni.networkName":          {"", "other", Forbidden},
	"cni.logLevel":             {"", "debug", Rolling},
	"cni.logFilePath":          {"", "/var/log/calico/cni/other.log", Rolling},
	"cni.bandwidth":            {"", "true", Disruptive},
	"cni.allowIPForwarding":    {"", "true", Disruptive},
	"cni.featureControl":       {"", "{ip_addrs_no_ipam: true}", Disruptive},
	"node.privileged":          {"", "false", Disruptive},
	"node.maxUnavailable":      {"", "3", Safe},
	"node.nodeSelector":        {"", "{zone: a}", Disruptive},
	"node.env":                 {"", "{SOMETHING: new}", Disruptive},
	"cni.version":              {"", "1.0.0", Disruptive},
	"node.hostPaths.cniBin":    {"", "/srv/bin", Disruptive},
	"node.hostPaths.cniConf":   {"", "/srv/conf", Disruptive},
	"node.hostPaths.cniLog":    {"", "/srv/log", Disruptive},
	"node.hostPaths.calicoLib": {"", "/srv/lib", Disruptive},
	"node.hostPaths.calicoRun": {"", "/srv/run", Disruptive},
	"node.logMTUIssues":        {"", "true", Rolling},

	"typha.enabled":                     {"", "false", Rolling},
	"typha.name":                        {"", "calico-typha-deploy", Rolling},
	"typha.replicas":                    {"typha: {replicas: 2}", "3", Safe},
	"typha.maxConnectionsLowerLimit":    {"", "300", Rolling},
	"typha.tls.serverSecretName":        {withTLS, "other", Rolling},
	"typha.tls.clientSecretName":        {withTLS, "other", Disruptive},
	"typha.tls.serverCN":                {withTLS, "other", Disruptive},
	"typha.tls.clientCN":                {withTLS, "other", Rolling},
	"kubeControllers.enabled":           {routed, "true", Rolling},
	"kubeControllers.hostNetwork":       {"", "true", Rolling},
	"kubeControllers.autoHostEndpoints": {"", "true", Disruptive},
	"apiServer.enabled":                 {apiServer, "false, caBundle: null", Rolling},
	"apiServer.secretName":              {apiServer, "other", Rolling},
	"apiServer.caBundle":                {apiServer, newCA(), Rolling},
	"multus.enabled":                    {"", "true", Disruptive},
	"multus.cniPluginsImage":            {"multus: {enabled: true}", "example.com/plugins:v1", Rolling},
	"canal.interface":                   {canal, "eth1", Disruptive},

	"autoScaling.mode":          {"", "static", Rolling},
	"autoScaling.resources":     {static, "{node: {cpu: 500m}}", Rolling},
	"autoScaling.limits":        {static, "{typha: {memory: 1Gi}}", Rolling},
	"autoScaling.vpaUpdateMode": {"autoScaling: {mode: vpa}", "Initial", Rolling},
	"metrics.felix":             {"", "{enabled: true}", Safe},
	"metrics.typha":             {"", "{enabled: true}", Rolling},
	"metrics.kubeControllers":   {"", "{port: 9095}", Rolling},
	"metrics.birdExporter":      {ipip, "{enabled: true}", Rolling},
	"images.mirrors":            {"", "{quay.io: mirror.example.com}", Rolling},
	"images.digests":            {"", "{'quay.io/calico/node:v3.31.7': 'sha256:" + strings.Repeat("a", 64) + "'}", Rolling},
	"images.pullSecrets":        {"", "[pull]", Rolling},
}

var apiServer = "apiServer: {enabled: true, caBundle: " + newCA() + "}"

// newCA returns a certificate as a quoted YAML string.
func newCA() string {
	public, private, _ := ed25519.GenerateKey(nil)
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	der, _ := x509.CreateCertificate(rand.Reader, ca, ca, public, private)
	return strconv.Quote(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}

// unruled returns the fields at or below at that have no ruling.
func unruled(at string, t reflect.Type) []string {
	if _, ok := rulings[at]; ok {
		return nil
	}
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return []string{at}
	}
	var missing []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		missing = append(missing, unruled(strings.TrimPrefix(at+"."+name, "."), field.Type)...)
	}
	return missing
}

// setting spells one field's value as the inside of a flow map.
func setting(field, value string) string {
	key, rest, nested := strings.Cut(field, ".")
	switch name, list := map[string]string{"ipPools": "pods", "peers": "tor"}[key]; {
	case !nested:
		return key + ": " + value
	case list:
		return key + ": [{name: " + name + ", " + setting(rest, value) + "}]"
	}
	return key + ": {" + setting(rest, value) + "}"
}

var _ = Describe("every setting", func() {
	It("has a ruling", func() {
		// Another CNI's settings only say which objects it has. Its own rules judge those, and test/cli has their cases.
		isCalicos := func(field string) bool { return !strings.HasPrefix(field, "custom.") }
		Expect(unruled("", reflect.TypeFor[v1alpha1.NetworkConfigSpec]())).NotTo(ContainElement(Satisfy(isCalicos)), "decide on its risk in rules.go, and record it in rulings")
	})

	for _, field := range slices.Sorted(maps.Keys(rulings)) {
		r := rulings[field]
		if r.value == "" {
			continue
		}
		It("is judged as ruled: "+field, func() {
			after, err := renderOver(r.context, setting(field, r.value))
			Expect(err).NotTo(HaveOccurred())
			p := Make(Input{Old: objects(r.context), New: after})
			risk := p.Risk()
			if len(p.Changes) == 0 {
				risk = noObjects
			}
			Expect(risk).To(Equal(r.risk), said(p))
		})
	}
})
