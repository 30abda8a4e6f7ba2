package kubespray

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
)

func TestKubespray(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Kubespray import")
}

const (
	hosts = "[kube_control_plane]\ncp ip=10.0.0.1\n[etcd:children]\nkube_control_plane\n[kube_node]\nw[1:2]\n"
	vars  = "group_vars/k8s_cluster/calico.yml"
	bird  = "calico_network_backend: bird\n"
)

type files map[string]string

func with(variables string) files { return files{"hosts.ini": hosts, vars: variables} }

func (f files) and(name, content string) files {
	f[name] = content
	return f
}

func (f files) run(extraVars ...string) (*importer.Result, error) {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for name, content := range f {
		Expect(localfile.Write(dir, name, []byte(content))).To(BeTrue())
	}
	GinkgoT().Chdir(dir)
	return Import(".", extraVars)
}

func (f files) imported(extraVars ...string) *importer.Result {
	GinkgoHelper()
	result, err := f.run(extraVars...)
	Expect(err).NotTo(HaveOccurred())
	return result
}

// flat is a file without its layout, so that a test can name a part of it in one line.
func flat(file []byte) string { return strings.Join(strings.Fields(string(file)), " ") }

var _ = It("keeps what Kubespray installs by default, and says nothing else", func() {
	result := with("").imported()
	Expect(result.Notes).To(BeEmpty())
	Expect(result.File).To(MatchYAML(`
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  cluster: {serviceCIDRs: [10.233.0.0/18], kubeProxy: ipvs}
  ipPools: [{name: default-pool, cidr: 10.233.64.0/18}]
  ipAutodetection: {ipv4: kubernetes-internal-ip}
  felix: {defaultEndpointToHostAction: Return}
  cni: {bandwidth: true}
  typha: {enabled: false}
  autoScaling:
    mode: static
    resources: {node: {cpu: 150m, memory: 64M}, kubeControllers: {cpu: 30m, memory: 64M}}
    limits: {node: {memory: 500M}, kubeControllers: {cpu: 1000m, memory: 256M}}
`))
})

var _ = DescribeTable("a variable reaches its field", func(variables string, want ...string) {
	result := with(variables).imported()
	for _, part := range want {
		Expect(flat(result.File)).To(ContainSubstring(part))
	}
	Expect(result.Notes).To(BeEmpty())
},
	Entry(nil, "calico_version: 3.32.1", "version: v3.32.1"),
	Entry(nil, "calico_pool_name: pods\ncalico_pool_cidr: 10.1.0.0/17\ncalico_pool_blocksize: 24\nnat_outgoing: false", "name: pods cidr: 10.1.0.0/17 blockSize: 24 natOutgoing: false"),
	Entry(nil, "kube_pods_subnet: 10.2.0.0/16\nkube_service_addresses: 10.3.0.0/16", "cidr: 10.2.0.0/16", "10.3.0.0/16"),
	Entry(nil, bird+"calico_ipip_mode: CrossSubnet\ncalico_vxlan_mode: Never", "encapsulation: IPIPCrossSubnet"),
	Entry(nil, "calico_network_backend: none\ncalico_vxlan_mode: Never\ncalico_ipam_host_local: true", "ipam: host-local backend: none", "encapsulation: None", "kubeControllers: enabled: true"),
	Entry(nil, "enable_dual_stack_networks: true\nnat_outgoing_ipv6: true\ncalico_pool_blocksize_ipv6: 120\ncalico_vxlan_mode_ipv6: CrossSubnet\ncalico_ip6_auto_method: interface=eth1",
		"name: default-pool-ipv6 cidr: fd85:ee78:d8a6:8607::1:0/112 encapsulation: VXLANCrossSubnet blockSize: 120 natOutgoing: true", "ipv6: interface=eth1"),
	Entry(nil, "ipv4_stack: false\nipv6_stack: true\ncalico_pool_cidr_ipv6: FD00:0::/64", "ipPools: - name: default-pool-ipv6 cidr: fd00::/64"),
	Entry(nil, "calico_ipam_strictaffinity: true\ncalico_ipam_autoallocateblocks: false\ncalico_ipam_maxblocksperhost: 4", "strictAffinity: true autoAllocateBlocks: false maxBlocksPerHost: 4"),
	Entry(nil, "calico_mtu: 1440\ncalico_veth_mtu: 1440\ncalico_ip_auto_method: interface=bond0", "mtu: 1440", "ipv4: interface=bond0"),
	Entry(nil, "calico_bpf_enabled: true\ncalico_bpf_service_mode: DSR\ncalico_bpf_log_level: Debug", "dataplane: ebpf", "kubeProxy: none apiEndpoint: host: localhost", "bpfExternalServiceMode: DSR bpfLogLevel: Debug"),
	Entry(nil, "calico_bpf_enabled: true\nloadbalancer_apiserver: {address: 10.0.0.9, port: 8383}", "apiEndpoint: host: 10.0.0.9 port: 8383"),
	Entry(nil, "calico_bpf_enabled: true\nloadbalancer_apiserver_localhost: false", "apiEndpoint: host: 10.0.0.1"),
	Entry(nil, "calico_nftable_mode: Enabled\nkube_proxy_mode: nftables\ncalico_wireguard_enabled: true", "dataplane: nftables wireguard: enabled: true"),
	Entry(nil, "calico_loglevel: warning\ncalico_felix_reporting_interval: 30s\ncalico_usage_reporting: true\ncalico_iptables_backend: NFT\ncalico_felix_chaininsertmode: Append",
		"logSeverityScreen: Warning reportingInterval: 30s", "usageReportingEnabled: true iptablesBackend: NFT chainInsertMode: Append"),
	Entry(nil, "calico_endpoint_to_host_action: DROP\ncalico_vxlan_port: 8472\ncalico_vxlan_vni: 7\ncalico_felix_mtu_iface_pattern: ^bond\ncalico_felix_floating_ips: Enabled\ncalico_feature_detect_override: ChecksumOffloadBroken=true",
		"defaultEndpointToHostAction: Drop vxlanPort: 8472 vxlanVNI: 7 mtuIfacePattern: ^bond floatingIPs: Enabled featureDetectOverride: ChecksumOffloadBroken=true"),
	Entry(nil, "calico_iptables_lock_timeout_secs: 20\nkube_apiserver_node_port_range: 20000-22000\ncalico_healthhost: 0.0.0.0", "iptablesLockTimeout: 20s", "20000:22000", "FELIX_HEALTHHOST: 0.0.0.0"),
	Entry(nil, "calico_felix_prometheusmetricsenabled: true\ncalico_felix_prometheusmetricsport: 9191\ncalico_felix_prometheusgometricsenabled: false", "felix: enabled: true port: 9191", "prometheusGoMetricsEnabled: false"),
	Entry(nil, "typha_enabled: true\ntypha_replicas: 2\ntypha_prometheusmetricsenabled: true\ntypha_prometheusmetricsport: 9193", "typha: replicas: 2 maxConnectionsLowerLimit: 300", "typha: enabled: true port: 9193"),
	Entry(nil, bird+"global_as_num: '65001'\ncalico_bgp_listen_port: 178\ncalico_advertise_cluster_ips: true\ncalico_advertise_service_external_ips: [192.0.2.0/25]\ncalico_advertise_service_loadbalancer_ips: [192.0.2.128/25]",
		"asNumber: 65001 listenPort: 178", "serviceClusterIPs:", "192.0.2.0/25", "192.0.2.128/25"),
	Entry(nil, "calico_cni_name: cni0\ncalico_cni_log_file_path: /var/log/cni.log\ncalico_allow_ip_forwarding: true\ncalico_feature_control: {ip_addrs_no_ipam: true}",
		"networkName: cni0 logFilePath: /var/log/cni.log allowIPForwarding: true bandwidth: true featureControl: ip_addrs_no_ipam: true"),
	Entry(nil, `calico_ds_nodeselector: "net: calico"`, "nodeSelector: net: calico"),
	Entry(nil, "calico_node_extra_envs: {FELIX_DEVICEROUTESOURCEADDRESS: 172.17.0.1, FELIX_LOGSEVERITYSCREEN: debug}\ncalico_loglevel: error", "env: FELIX_DEVICEROUTESOURCEADDRESS: 172.17.0.1", "logSeverityScreen: Debug"),
	Entry(nil, "calico_node_cpu_limit: 2\ncalico_node_memory_limit: 1Gi\ncalico_policy_controller_cpu_requests: 40m", `limits: node: cpu: "2" memory: 1Gi`, "kubeControllers: cpu: 40m"),
	Entry(nil, "registry_host: r.example\nquay_image_repo: '{{ registry_host }}'\ncalico_cni_image_repo: '{{quay_image_repo}}/net/cni'", "mirrors: quay.io: r.example quay.io/calico/cni: r.example/net/cni"),
)

var _ = Describe("BGP peers", func() {
	It("keep Kubespray's names, globally and for each host", func() {
		bgp := with(bird+"peer_with_router: true\npeers: [{router_id: 10.9.0.1, as: 65000, scope: global}]").
			and("host_vars/w2.yml", "peers:\n- {router_id: 'fd00::1', as: '65002'}\n- {name: tor, router_id: 10.9.0.2, as: 65002, sourceaddress: None, filters: [f], numallowedlocalasnumbers: 1}").imported().Spec.BGP
		Expect(bgp.NodeToNodeMeshEnabled).To(BeFalse())
		Expect(bgp.Peers).To(Equal([]v1alpha1.BGPPeer{
			{Name: "global-10.9.0.1", PeerIP: "10.9.0.1", ASNumber: 65000},
			{Name: "w2-fd00--1", Node: "w2", PeerIP: "fd00::1", ASNumber: 65002, SourceAddress: "UseNodeIP"},
			{Name: "w2-tor", Node: "w2", PeerIP: "10.9.0.2", ASNumber: 65002, SourceAddress: "None", Filters: []string{"f"}, NumAllowedLocalASNumbers: 1},
		}))
	})

	It("follow from the group of route reflectors", func() {
		inventory := with(bird).and("rr.ini", "[calico_rr]\nrr cluster_id=1.0.0.1")
		result := inventory.imported()
		Expect(result.Spec.BGP.NodeToNodeMeshEnabled).To(BeFalse())
		Expect(result.Spec.BGP.Peers).To(ConsistOf(HaveField("Name", "rr-mesh"), HaveField("Name", "peer-to-rrs")))
		Expect(result.Notes).To(MatchError(HavePrefix("rr.ini:2: cluster_id: is kept in each reflector's annotation")))

		Expect(inventory.imported("calico_rr_id=rr1 calico_group_id=g1").Spec.BGP.Peers).To(ConsistOf(HaveField("Name", "rr-mesh"),
			v1alpha1.BGPPeer{Name: "rr1-to-node", NodeSelector: "calico-group-id == 'g1'", PeerSelector: "calico-rr-id == 'rr1'"}))
	})
})

var _ = DescribeTable("what cannot be carried over is listed with its line, in the file too", func(inventory files, want string) {
	result := inventory.imported()
	Expect(result.Notes).To(ContainElement(MatchError(HavePrefix(want))))
	Expect(string(result.File)).To(ContainSubstring("# - " + want))
	Expect(string(result.File) + result.Notes.Error() + result.Warnings.Error()).NotTo(ContainSubstring("hunter2"))
},
	Entry("Jinja", with("\ncalico_mtu: '{{ ansible_default_ipv4.mtu - 50 }}'"), vars+":2: calico_mtu: is a Jinja expression"),
	Entry("references in a circle", with("calico_mtu: '{{ a }}'\na: '{{ a }}{{ calico_mtu }}'"), vars+":1: calico_mtu: is a Jinja expression"),
	Entry("Jinja in a peer", with(bird+"peer_with_router: true\npeers:\n- as: 1\n  router_id: '{{ gw.ip }}'"), vars+":5: peers[0].router_id: is a Jinja expression"),
	Entry("a vault value", with("calico_ip_auto_method: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  hunter2"), vars+":1: calico_ip_auto_method: is encrypted"),
	Entry("a vault file", with("$ANSIBLE_VAULT;1.1;AES256\nhunter2"), vars+":1: is encrypted"),
	Entry("a secret variable", with("calico_node_extra_envs:\n  ETCD_PASSWORD: hunter2"), vars+":2: calico_node_extra_envs.ETCD_PASSWORD: looks like a secret"),
	Entry("a URL with a password", with("calico_node_extra_envs: {HTTPS_PROXY: 'http://u:hunter2@proxy'}"), vars+":1: calico_node_extra_envs.HTTPS_PROXY: looks like a secret"),
	Entry("a reference to a secret", with("vault_x: hunter2\ncalico_node_extra_envs: {X: 'a{{ vault_x }}'}"), vars+":2: calico_node_extra_envs.X: looks like a secret"),
	Entry("a peer's password", with(bird+"peer_with_router: true\npeers: [{router_id: 10.9.0.1, as: 1, password: hunter2}]"), vars+":3: peers[0].password: looks like a secret"),
	Entry("an unknown variable", with("").and("host_vars/w1", "calico_magic: hunter2"), "host_vars/w1:1: calico_magic: is not a variable that this import knows"),
	Entry("a variable without a field", with("calico_node_image_tag: x"), vars+":1: calico_node_image_tag: is not carried over"),
	Entry("a variable without effect", with("global_as_num: 65001"), vars+":1: global_as_num: is left out"),
	Entry("a difference between hosts", with("calico_mtu: 1400").and("group_vars/kube_node.yml", "calico_mtu: 8950"), "group_vars/kube_node.yml:1: calico_mtu: differs between cp and w1, w2"),
	Entry("a value that only the control plane has", with("").and("host_vars/cp", "calico_mtu: 1400"), "host_vars/cp:1: calico_mtu: differs between cp and w1, w2"),
	Entry("a tunnel MTU alone", with("calico_veth_mtu: 1400"), vars+":1: calico_veth_mtu: has no effect in Kubespray"),
	Entry("an older release", with("calico_version: v3.29.1"), vars+":1: calico_version: Calico v3.29.1 is not supported, so the file has v3.31.7; adopting the cluster moves it"),
	Entry("a setting that the release lacks", with("calico_version: 3.32.1\ncalico_iptables_lock_timeout_secs: 5"), vars+":2: calico_iptables_lock_timeout_secs (as spec.felix.extra.iptablesLockTimeout): is not a field"),
	Entry("a variable that we set", with("calico_node_extra_envs: {NODENAME: x}"), vars+":1: calico_node_extra_envs.NODENAME (as spec.node.env.NODENAME): cannot be set"),
	Entry("the API server", with("calico_apiserver_enabled: true"), vars+":1: calico_apiserver_enabled: is left out"),
	Entry("typha's CA", with("typha_enabled: true\ntypha_secure: true"), vars+":2: typha_secure: the CA"),
	Entry("a CNI log that is off", with("calico_cni_log_file_path: false"), vars+":1: calico_cni_log_file_path: turns the CNI log file off"),
	Entry("a node's AS", with(bird+"peer_with_router: true\nlocal_as: 65010"), vars+":3: local_as: is kept in each Node's annotation"),
	Entry("BGP in etcd", with(bird+"calico_datastore: etcd\nglobal_as_num: 65001"), vars+":3: global_as_num: stays in etcd"),
	Entry("a line break in a name", with(`"calico_x\nspec: {}": 1`), vars+`:1: calico_x\nspec: {}: is not a variable`),
)

var _ = DescribeTable("a faulty inventory is refused at its own line", func(variables, want string) {
	Expect(with(variables).run()).Error().To(MatchError(ContainSubstring(vars + want)))
},
	Entry("another plugin", "kube_network_plugin: cilium", `:1: kube_network_plugin: is "cilium", not calico`),
	Entry("two encapsulations", "calico_ipip_mode: Always", ":1: calico_ipip_mode: turns IPIP on while calico_vxlan_mode is Always"),
	Entry("an unknown mode", "calico_vxlan_mode: Sometimes", `:1: calico_vxlan_mode: "Sometimes" is not a valid value`),
	Entry("a mode that IPv6 lacks", "ipv6_stack: true\ncalico_ipip_mode_ipv6: x", `:2: calico_ipip_mode_ipv6: "x" is not a valid value; use one of Never`),
	Entry("no boolean", "typha_enabled: maybe", `:1: typha_enabled: "maybe" is not a boolean`),
	Entry("Jinja without quotes, which Ansible refuses too", "typha_enabled: {{ big }}", ":1: a key is a map or a list; if this is a {{ template }}"),
	Entry("a pool without a name", "calico_pool_name:", ":1: calico_pool_name: is empty"),
	Entry("a number that would wrap around", "calico_pool_blocksize: 4294967322", `:1: calico_pool_blocksize: "4294967322" is out of range`),
	Entry("no number", "calico_mtu: big", `:1: calico_mtu: "big" is not a whole number`),
	Entry("a range with host bits", "\nkube_pods_subnet: 10.1.0.1/16", ":2: kube_pods_subnet (as spec.ipPools[0].cidr): "),
	Entry("a pod range that would be a guess", "kube_pods_subnet: '{{ nets.pods }}'", ":1: kube_pods_subnet: cannot be read, and a pod range is never guessed"),
	Entry("a newer release", "calico_version: 3.40.0", `:1: calico_version: Calico "v3.40.0" is not supported`),
	Entry("a peer without an address", bird+"peer_with_router: true\npeers: [{as: 1}]", ":3: peers[0]: needs router_id and as"),
)

var _ = It("tells a default from a variable that the inventory sets", func() {
	Expect(with("").imported().Warnings).To(MatchError(ContainSubstring(": the default of calico_policy_controller_cpu_limit (as ")))
	Expect(with("calico_policy_controller_cpu_limit: 2").imported().Warnings).To(MatchError(HavePrefix(vars + ":1: calico_policy_controller_cpu_limit (as ")))
})

var _ = It("finds etcd's addresses, and asks for its Secret", func() {
	result := with("calico_datastore: etcd").imported()
	Expect(result.Spec.Datastore).To(Equal(v1alpha1.Datastore{Type: "etcd", API: v1alpha1.DatastoreAPIV1, Endpoints: []string{"https://10.0.0.1:2379"}, SecretName: "calico-etcd-secrets"}))
	Expect(result.Notes).To(MatchError(ContainSubstring("create the Secret")))
})

var _ = It("reads the groups' variables of an inventory without hosts, and says so", func() {
	result := files{"inventory.ini": "[kube_node]\n# node1\n", vars: "calico_mtu: 1400"}.imported()
	Expect(result.Spec.MTU).To(BeEquivalentTo(1400))
	Expect(result.Warnings).To(MatchError(ContainSubstring("lists no host")))
})

var _ = Describe("an inventory as people save it", func() {
	const clean = "calico_mtu: 1440\ntypha_enabled: true\nnat_outgoing: false\ncalico_vxlan_mode: CrossSubnet\n"
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	wide := func(s string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(windows(s))) {
			data = append(data, byte(unit), byte(unit>>8))
		}
		return string(data)
	}

	DescribeTable("gives the same file", func(inventory files) {
		Expect(string(inventory.imported().File)).To(Equal(string(with(clean).imported().File)))
	},
		Entry("CRLF and a BOM", files{"hosts.ini": windows(hosts), vars: windows(clean)}),
		Entry("UTF-16", files{"hosts.ini": wide(hosts), vars: wide(clean)}),
		Entry("document marks and a repeated key", with("---\ncalico_mtu: 9000\n"+clean+"...\n")),
		Entry("quotes and other letter case", with("calico_mtu: '1440'\ntypha_enabled: \"True\"\nnat_outgoing: 'FALSE'\ncalico_vxlan_mode: crosssubnet")),
		Entry("yes and off", with("calico_mtu: 1440\ntypha_enabled: yes\nnat_outgoing: Off\ncalico_vxlan_mode: CrossSubnet")),
		Entry("1 and 0", with("calico_mtu: 1440\ntypha_enabled: 1\nnat_outgoing: 0\ncalico_vxlan_mode: CrossSubnet")),
		Entry("everything in the INI file", files{"hosts": hosts + "[all:vars]\n" + strings.ReplaceAll(clean, ": ", " = ")}),
		Entry("a YAML inventory with the old group names", files{"hosts.yml": "kube-master: {hosts: {cp: }}\nkube-node: {hosts: {w1: }}", "group_vars/k8s_cluster.yaml": clean}),
	)

	It("warns where Kubespray itself may read a false as true", func() {
		Expect(with(`typha_enabled: "false"`).imported().Warnings).To(MatchError(ContainSubstring(vars + ":1: typha_enabled: is read as false, but")))
	})
})

func FuzzImport(f *testing.F) {
	f.Add(bird + "peer_with_router: on\npeers: [{router_id: 10.9.0.1, as: '{{ n }}', filters: [a]}]\nn: 1\n")
	f.Add("calico_bpf_enabled: true\nloadbalancer_apiserver: {port: []}\ncalico_ds_nodeselector: [a]\ncalico_node_extra_envs: {A: }\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, variables string) {
		for name, content := range with(variables) {
			if _, err := localfile.Write(dir, name, []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
		if result, err := Import(filepath.Join(dir, "hosts.ini"), nil); err == nil && len(result.Spec.IPPools) == 0 {
			t.Fatalf("a file without pools:\n%s", result.File)
		}
	})
}
