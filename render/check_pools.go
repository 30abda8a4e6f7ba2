package render

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const fixPoolSetting = "pools are best written under spec.ipPools"

// checkPools holds pools from patches and resources to the rules for spec.ipPools,
// and declares the fields that they leave out.
func (f *finisher) checkPools() {
	objects := f.objects.OfKind(manifest.IPPool)
	areFromSettings := f.Base == "" && slices.EqualFunc(objects, f.ours.OfKind(manifest.IPPool), samePool)
	if areFromSettings || f.etcd() {
		return
	}
	if len(objects) == 0 {
		f.fail(f.ours.OfKind(manifest.IPPool)[0].ID, "remove the patch", "a patch deletes every IPPool, so no pod could get an address")
		return
	}
	pools := make([]v1alpha1.IPPool, len(objects))
	for i, object := range objects {
		pools[i] = f.completePool(object)
	}
	if len(f.problems) == 0 {
		f.checkAsSettings(pools, objects)
	}
}

func rawSpec(object manifest.Object) json.RawMessage {
	var raw struct {
		Spec json.RawMessage `json:"spec"`
	}
	if object.Decode(&raw) != nil || raw.Spec == nil {
		return json.RawMessage("{}")
	}
	return raw.Spec
}

func samePool(a, b manifest.Object) bool {
	return a.Hash == b.Hash || a.ID == b.ID && bytes.Equal(rawSpec(a), rawSpec(b))
}

// completePool checks a pool on its own, and returns it as a setting.
func (f *finisher) completePool(object manifest.Object) v1alpha1.IPPool {
	var spec calico.PoolSpec
	unknown, err := kjson.UnmarshalStrict(rawSpec(object), &spec)
	if err != nil {
		f.fail(object.ID, fixPoolSetting, "spec.%v", manifest.TypeError(err))
		return v1alpha1.IPPool{}
	}
	for _, err := range unknown {
		f.fail(object.ID, fixPoolSetting, "spec has an %v", err)
	}
	spec = spec.WithDefaults()
	for _, problem := range spec.Check() {
		f.fail(object.ID, problem.Fix, "spec.%s: %s", problem.Field, problem.Message)
	}
	fields := toJSONValue(spec).(map[string]any)
	for _, name := range sortedKeys(fields) {
		f.patch("pool-defaults", object.ID).at("spec", name).set(fields[name])
	}
	// Check has refused a pool with both modes.
	pool, _ := spec.Setting(object.ID.Name)
	return pool
}

var poolField = regexp.MustCompile(`spec\.ipPools\[(\d+)\]`)

// checkAsSettings checks the pools against each other, the cluster's ranges and
// the backend. It loads them as settings, so that there is one set of rules.
func (f *finisher) checkAsSettings(pools []v1alpha1.IPPool, objects manifest.Set) {
	config, _ := f.objects.ConfigMapData(kubeSystem, f.configID().Name)
	cluster := v1alpha1.Cluster{ServiceCIDRs: f.Cluster.ServiceCIDRs, NodeCIDRs: f.Cluster.NodeCIDRs}
	file := mustJSON(v1alpha1.NetworkConfig{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "NetworkConfig",
		Spec: v1alpha1.NetworkConfigSpec{
			Version: calico.Nearest(f.Version).Version, Cluster: cluster, Provider: f.Provider, IPAM: f.IPAM, MTU: f.MTU,
			Backend: v1alpha1.Backend(config["calico_backend"]), IPPools: pools,
		},
	})
	_, err := netconfig.Load(netconfig.SingleFileTree(file), ".")
	rename := func(text string) string {
		return poolField.ReplaceAllStringFunc(text, func(field string) string { return objects[poolIndex(field)].ID.String() })
	}
	for _, problem := range diag.From(err) {
		problem.Position = f.position(f.blamePool(objects, problem))
		problem.Field = strings.Replace(rename(problem.Field), "spec.ipPools", "the IPPools after patches", 1)
		problem.Message, problem.Fix = rename(problem.Message), rename(problem.Fix)
		f.problems = append(f.problems, problem)
	}
}

func poolIndex(field string) int {
	i, _ := strconv.Atoi(poolField.FindStringSubmatch(field)[1])
	return i
}

// blamePool picks, of the pools that a problem names, one that the user's layers touched.
func (f *finisher) blamePool(objects manifest.Set, problem diag.Problem) manifest.ID {
	var candidates manifest.Set
	for _, field := range poolField.FindAllString(problem.Field+problem.Message, -1) {
		candidates = append(candidates, objects[poolIndex(field)])
	}
	candidates = append(candidates, objects...)
	return candidates[max(0, slices.IndexFunc(candidates, f.touched))].ID
}
