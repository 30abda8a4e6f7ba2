package plan

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// observed holds meanings by digest: each of the controller's passes asks about the same set.
var observed = memo.New(64<<10, func(n Network) int { return 1024 + 256*len(n.Pools) })

// Observe reads the meaning of rendered or live objects.
func Observe(set manifest.Set) Network {
	// Policies say nothing about it, and can be tens of thousands.
	set = pick(set, func(o manifest.Object) bool { return !isPolicy(o) })
	network, _ := observed.Do(set.Digest(), func() (Network, error) { return observe(set).Network, nil })
	network.Images, network.Pools = maps.Clone(network.Images), slices.Clone(network.Pools)
	return network
}

// view is a set with its meaning spelt out.
type view struct {
	Network
	set    manifest.Set
	config *configMaps
	// agent is nil if the set has no node agent.
	agent *workload
	// cni and customPaths are what is known of a CNI other than Calico.
	cni         cniProfile
	customPaths []Path
	felix       felixSettings
	// typhaService is the Service through which Felix finds typha. typhaTLS identifies its certificates, if it has any.
	typhaService, typhaTLS string
	// temporaryPools are those that stages have added. They are not among Pools.
	temporaryPools []Pool
	// settings maps each subject to its effective value, for the rules and the IDs. An absent one is none.
	settings map[string]string
	// positions finds an object in set by its subject. It is filled on first use, by objectOf.
	positions map[string]int
	// selectors holds the Services' by namespace. It is filled on first use, by serviceSelectors.
	selectors map[string][]labels.Selector
	// reservations is filled on first use, by reserved.
	reservations []netip.Prefix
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
	switch o, ok := set.NodeAgent(); {
	case ok && !o.ID.IsNodeAgent():
		v.agent = workloadOf(o)
		v.readCustom()
	case ok:
		v.agent = workloadOf(o)
		env := v.agent.env(v.agent.container(nodeContainer), v.config)
		v.readCNI()
		v.readFelix(env)
		v.readAgent(env)
		v.readPod()
		v.readBGP()
		v.readComponents()
		v.readPorts()
		v.readAdmission()
	}
	return v
}

func (v *view) setting(subject string) string { return cmp.Or(v.settings[subject], none) }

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
	autoCreate := v.controllers().Node.HostEndpoint.AutoCreate
	for _, o := range pick(v.set, func(o manifest.Object) bool { return o.ID.Is(manifest.Deployment) }) {
		switch {
		case isTypha(o):
			w := workloadOf(o)
			v.noteImage(w.container(typhaName).Image, "typha")
			v.readVariablesOf(w, typhaName)
			served = served || w.Spec.Replicas == nil || *w.Spec.Replicas > 0
		case o.ID == controllersID:
			w := workloadOf(o)
			v.noteImage(w.container(o.ID.Name).Image, "kube-controllers")
			v.readVariablesOf(w, o.ID.Name)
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
