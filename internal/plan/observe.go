package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// Network is what a set of objects means, however it was written.
type Network struct {
	// Version is that of calico-node's image, or empty if its tag does not say.
	Version string
	// Images gives the same for each of Calico's components: node, cni, typha, kube-controllers and apiserver.
	Images    map[string]string
	Provider  v1alpha1.Provider
	Datastore v1alpha1.DatastoreType
	IPAM      v1alpha1.IPAM
	Backend   v1alpha1.Backend
	Dataplane v1alpha1.Dataplane
	// MTU is that of new pods; 0 detects it.
	MTU       int
	WireGuard bool
	// Typha says whether Felix connects to typha.
	Typha bool
	// Mesh says whether BIRD, if it runs, peers every node with every other.
	Mesh  bool
	Pools []Pool

	// ipv4 and ipv6 are the families of which the nodes have addresses.
	ipv4, ipv6 bool
	// tunnelsOff lists the IPv4 tunnels that Felix is told not to run.
	tunnelsOff []v1alpha1.Encapsulation
}

// observed holds meanings by digest: each of the controller's passes asks about the same set.
var observed = memo.New(64<<10, func(n Network) int { return 1024 + 256*len(n.Pools) })

// Observe reads the meaning of rendered or live objects.
func Observe(set manifest.Set) Network {
	network, _ := observed.Do(set.Digest(), func() (Network, error) { return observe(set).Network, nil })
	network.Images, network.Pools = maps.Clone(network.Images), slices.Clone(network.Pools)
	return network
}

// view is a set with its meaning spelt out.
type view struct {
	Network
	set    manifest.Set
	config *configMaps
	// agent is nil if the set has no calico-node.
	agent *workload
	felix felixSettings
	// typhaService is the Service through which Felix finds typha. typhaTLS identifies its certificates, if it has any.
	typhaService, typhaTLS string
	// temporaryPools are those that stages have added. They are not among Pools.
	temporaryPools []Pool
	// settings maps each subject to its effective value, for the rules and the IDs. An absent one is none.
	settings map[string]string
}

var (
	felixID       = manifest.ID{Group: manifest.CalicoGroup, Kind: "FelixConfiguration", Name: "default"}
	bgpID         = manifest.ID{Group: manifest.CalicoGroup, Kind: "BGPConfiguration", Name: "default"}
	controllersCR = manifest.ID{Group: manifest.CalicoGroup, Kind: "KubeControllersConfiguration", Name: "default"}
)

func observe(set manifest.Set) *view {
	v := &view{set: set, config: configMapsOf(set), settings: map[string]string{}}
	for _, o := range pick(set, isPool) {
		if !isTemporaryPool(o) {
			v.readPool(o)
		} else if pool, err := PoolOf(o); err == nil {
			v.temporaryPools = append(v.temporaryPools, pool)
		}
	}
	if o, ok := set.NodeAgent(); ok {
		v.agent = workloadOf(o)
		env := v.agent.env(v.agent.container(nodeContainer), v.config)
		v.readCNI()
		v.readFelix(env)
		v.readAgent(env)
		v.readPod()
		v.readBGP()
		v.readComponents()
	}
	return v
}

func (v *view) setting(subject string) string { return cmp.Or(v.settings[subject], none) }

func (v *view) hostLocal() bool { return v.IPAM == v1alpha1.IPAMHostLocal }

func (v *view) runsBIRD() bool { return v.Backend == v1alpha1.BackendBIRD }

func (v *view) runsEBPF() bool { return v.Dataplane == v1alpha1.DataplaneEBPF }

// spec returns the spec of an object, or nothing if the set lacks it.
func (v *view) spec(id manifest.ID) map[string]any {
	o, _ := v.set.Get(id)
	return specOf(o)
}

func (v *view) readBGP() {
	v.settings["bgp/asNumber"], v.settings["bgp/listenPort"] = "64512", "179"
	v.Mesh = true
	for field, value := range v.spec(bgpID) {
		if field == "nodeToNodeMeshEnabled" {
			v.Mesh = value != false
			continue
		}
		v.settings[subjectOf("bgp", field)] = text(value)
	}
	v.settings["bgpMesh"] = onOff(v.Mesh)
}

// readComponents reads what the workloads beside calico-node add to the meaning.
func (v *view) readComponents() {
	v.Images = map[string]string{}
	v.noteImage(v.agent.container(nodeContainer).Image, "node")
	v.noteImage(v.agent.container(cniContainer).Image, "cni")
	served := false
	var controllers struct {
		Spec struct {
			Controllers struct {
				Node struct{ HostEndpoint struct{ AutoCreate string } }
			}
		}
	}
	if o, ok := v.set.Get(controllersCR); ok {
		decode(o, &controllers)
	}
	autoCreate := controllers.Spec.Controllers.Node.HostEndpoint.AutoCreate
	for _, o := range v.set.OfKind(manifest.Deployment) {
		switch {
		case isTypha(o):
			w := workloadOf(o)
			v.noteImage(w.container(typhaName).Image, "typha")
			served = served || w.Spec.Replicas == nil || *w.Spec.Replicas > 0
		case o.ID == controllersID:
			w := workloadOf(o)
			v.noteImage(w.container(o.ID.Name).Image, "kube-controllers")
			autoCreate = cmp.Or(w.env(w.container(o.ID.Name), v.config)["AUTO_HOST_ENDPOINTS"], autoCreate)
		case o.ID.Name == "calico-apiserver":
			v.noteImage(workloadOf(o).container(o.ID.Name).Image, "apiserver")
		}
	}
	v.settings["autoHostEndpoints"] = onOff(strings.EqualFold(autoCreate, "enabled"))
	service := manifest.ID{Kind: "Service", Namespace: v.agent.ID.Namespace, Name: v.typhaService}
	if v.Typha && (!served || !v.set.Has(service)) {
		v.settings["typhaMissing"] = "missing"
	}
}

// noteImage records a component's version, as a setting too if its minor is not calico-node's.
func (v *view) noteImage(image, component string) {
	if image == "" {
		return
	}
	v.Images[component] = imageVersion(image)
	if changesMinor(v.Version, v.Images[component]) {
		v.settings["skew/"+component] = v.Images[component]
	}
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(\.\d+)?`)

// imageVersion returns the release that an image's tag starts with, or "".
func imageVersion(image string) string {
	if version := versionPattern.FindString(manifest.ParseImage(image).Tag); version != "" {
		return "v" + strings.TrimPrefix(version, "v")
	}
	return ""
}

// minorStep counts the minor versions from one version up to another. A major one counts as many.
func minorStep(from, to string) (step int, known bool) {
	a, b := versionPattern.FindStringSubmatch(from), versionPattern.FindStringSubmatch(to)
	if a == nil || b == nil {
		return 0, false
	}
	return (number(b[1])-number(a[1]))*10000 + number(b[2]) - number(a[2]), true
}

func changesMinor(from, to string) bool {
	step, _ := minorStep(from, to)
	return step != 0
}

// number returns 0 for what is not one.
func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// Overhead returns the bytes that the largest tunnel header takes, and that tunnel's name.
func (n Network) Overhead() (bytes int, tunnel string) {
	consider := func(size int32, name string) {
		if int(size) > bytes {
			bytes, tunnel = int(size), name
		}
	}
	if n.Provider == v1alpha1.ProviderCanal {
		consider(calico.Overhead(v1alpha1.EncapsulationVXLAN, false), "flannel's VXLAN")
	}
	for _, pool := range n.Pools {
		consider(calico.Overhead(pool.Encapsulation, pool.CIDR.Addr().Is6()), string(pool.tunnel()))
		if n.WireGuard {
			consider(calico.WireGuardOverhead(pool.CIDR.Addr().Is6()), "WireGuard")
		}
	}
	return bytes, tunnel
}

func (n Network) pool(name string) (Pool, bool) { return findPool(n.Pools, name) }

// servesFamilyOf reports whether new pods can get an address of a pool's family.
func (n Network) servesFamilyOf(pool Pool) bool {
	return slices.ContainsFunc(n.Pools, func(p Pool) bool { return p.ServesPods() && p.CIDR.Addr().Is4() == pool.CIDR.Addr().Is4() })
}

// tunnels reports whether an IPv4 pool uses the tunnel.
func (n Network) tunnels(tunnel v1alpha1.Encapsulation) bool {
	return slices.ContainsFunc(n.Pools, func(p Pool) bool { return p.tunnel() == tunnel && p.CIDR.Addr().Is4() })
}

// decode fills what it can. What it cannot read shows in the object's own change.
func decode(o manifest.Object, into any) { _ = json.Unmarshal(o.JSON, into) }

func specOf(o manifest.Object) map[string]any {
	var content struct{ Spec map[string]any }
	decode(o, &content)
	return content.Spec
}

func metadataOf(o manifest.Object) metav1.ObjectMeta {
	var content struct{ Metadata metav1.ObjectMeta }
	decode(o, &content)
	return content.Metadata
}
