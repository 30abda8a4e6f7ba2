package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Plan")
}

const baseProfile = `apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  ipPools: [{name: pods, cidr: 10.244.0.0/16}]
`

// Settings that many specs start from. Each is the inside of a flow map.
const (
	ipip      = "ipPools: [{name: pods, encapsulation: IPIP}]"
	plain     = "ipPools: [{name: pods, encapsulation: None}]"
	routed    = plain + ", backend: none, ipam: host-local"
	v332      = "version: v3.32.1"
	noTypha   = "typha: {enabled: false}"
	ebpf      = "dataplane: ebpf"
	wireGuard = "wireguard: {enabled: true}"
	nodeEnv   = "node: {env: {GOGC: '50'}}"
	etcd      = "datastore: {type: etcd, endpoints: ['https://10.0.0.1:2379']}"
	canal     = "provider: canal"
	peer      = "peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 65001}]"
	meshOff   = ipip + ", bgp: {nodeToNodeMeshEnabled: false, " + peer + "}"
	twoPools  = "ipPools: [{name: next, cidr: 10.245.0.0/16}]"
	draining  = "ipPools: [{name: pods, disabled: true}, {name: next, cidr: 10.245.0.0/16}]"
	drained   = "ipPools: [{name: pods, remove: true}, {name: next, cidr: 10.245.0.0/16}]"
	dualStack = "ipPools: [{name: six, cidr: 'fd00:10::/56'}]"
)

var renders = map[string]manifest.Set{}

// tryRender renders settings over the base profile. What follows a newline is the cluster's kustomization.
func tryRender(settings string) (manifest.Set, error) {
	if set, ok := renders[settings]; ok {
		return set, nil
	}
	set, err := renderOver("", settings)
	if err == nil {
		renders[settings] = set
	}
	return set, err
}

// renderOver puts a further profile between the base and the settings.
func renderOver(profile, settings string) (manifest.Set, error) {
	extend := func(parent, spec string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec: {extends: [" + parent + "], " + spec + "}\n")}
	}
	spec, kustomization, patched := strings.Cut(settings, "\n")
	files := fstest.MapFS{
		"base.yaml":            {Data: []byte(baseProfile)},
		"profile.yaml":         extend("base.yaml", profile),
		"c/networkconfig.yaml": extend("../profile.yaml", spec),
	}
	if patched {
		files["c/kustomization.yaml"] = &fstest.MapFile{Data: []byte(kustomization)}
	}
	r, err := render.Cluster(repo.FS(files), "c")
	if err != nil {
		return nil, err
	}
	return r.Objects, nil
}

func objects(settings string) manifest.Set {
	GinkgoHelper()
	set, err := tryRender(settings)
	Expect(err).NotTo(HaveOccurred())
	return set
}

// patch is a kustomization, to be appended to settings, with one JSON patch operation.
func patch(kind, name, op, path, value string) string {
	return fmt.Sprintf("\npatches: [{target: {kind: %s, name: %s}, patch: '[{op: %s, path: %s, value: %s}]'}]", kind, name, op, path, value)
}

func imageTag(component, tag string) string {
	return fmt.Sprintf("\nimages: [{name: quay.io/calico/%s, newTag: %s}]", component, tag)
}

func object(text string) manifest.Object {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	o, err := manifest.FromJSON(data)
	Expect(err).NotTo(HaveOccurred())
	return o
}

// own returns an object of the user's.
func own(apiVersion, kind, metadata, rest string) manifest.Object {
	GinkgoHelper()
	o := object(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest))
	o.Own = true
	return o
}

const calicoV1 = manifest.CalicoGroup + "/v1"

func between(before, after string) plan.Plan {
	GinkgoHelper()
	return plan.Make(plan.Input{Old: objects(before), New: objects(after)})
}

func held(p plan.Plan) []string {
	var ids []string
	for _, change := range p.Held() {
		ids = append(ids, change.ID)
	}
	return ids
}

// said returns all that a plan tells a reviewer.
func said(p plan.Plan) string {
	var text []string
	for _, change := range p.Changes {
		text = slices.Concat(text, []string{change.Summary}, change.Prerequisites)
	}
	return strings.Join(text, "\n")
}

func livePool(name, cidr string, change func(*plan.Pool)) plan.Pool {
	pool := plan.Pool{Name: name, CIDR: netip.MustParsePrefix(cidr), BlockSize: 26, Encapsulation: "VXLAN"}
	if change != nil {
		change(&pool)
	}
	return pool
}

func has(set manifest.Set, kind, name string) bool {
	return slices.ContainsFunc(set, func(o manifest.Object) bool { return o.ID.Kind == kind && o.ID.Name == name })
}

// find returns an object's JSON, or "".
func find(set manifest.Set, kind, name string) string {
	for _, o := range set {
		if o.ID.Kind == kind && o.ID.Name == name {
			return string(o.JSON)
		}
	}
	return ""
}
