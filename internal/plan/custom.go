package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// A CNI other than Calico is judged by its objects, goes out in one stage, and has no analysis of traffic.

// cniProfile is what is known of such a CNI. With the zero value, every change is disruptive.
type cniProfile struct {
	name string
	// container is the one of the node agent by which the CNI is known.
	container string
	// read adds the settings that customRules judge, and the paths between nodes.
	read func(*view)
	// restartsFreely reports whether traffic flows on while a workload's pods are replaced.
	restartsFreely func(*view, manifest.ID) bool
	// harmlessKeys need only a restart. They are those of the ConfigMap that settings names.
	settings     string
	harmlessKeys []string
}

func (v *view) isCustom() bool { return v.Provider == v1alpha1.ProviderCustom }

func (c *comparison) involvesCustom() bool { return c.old.isCustom() || c.new.isCustom() }

func (v *view) readCustom() {
	v.Provider = v1alpha1.ProviderCustom
	for _, profile := range []cniProfile{ciliumProfile, flannelProfile} {
		if v.agent.container(profile.container).Name != "" {
			v.cni = profile
			profile.read(v)
		}
	}
	v.settings["provider"] = cmp.Or(v.cni.name, string(v.Provider))
	v.settings["agent"] = v.agent.ID.Namespace + "/" + v.agent.ID.Name
}

var carriesNoTraffic = kind("PodDisruptionBudget", "ServiceMonitor", "PodMonitor", "PrometheusRule")

// customRules take the place of rules. The first that applies wins.
var customRules = slices.Concat(ciliumRules, flannelRules, []rule{
	{"install", nil, Rolling, "Installs {agent}."},
	{"adoption", nil, Disruptive, "Takes over a CNI that was installed another way, and drops the settings that Git does not hold. {restarts}"},
	{"provider", nil, Forbidden, changesProvider},
	{"agent", nil, Forbidden, "Replaces the node agent {from} with {to}, and the two would fight over each node. Keep its name and its namespace."},
	{"crds", onlyAddsCRDs, Safe, "Adds CRDs."},
	{"crds", nil, Disruptive, "Changes the CRDs, and so what the CNI can store. None is ever deleted."},

	{"metadata", carriesNoTraffic, Safe, "Changes {name}."},
	{"metadata", nil, Disruptive, "Changes {name}, which is not known to be harmless."},

	{"object", all(kind("Namespace"), not(modified), not(hasMetadata)), Safe, "{verb} {name}."},
	{"object", carriesNoTraffic, Safe, "{verb} {name}."},
	{"object", all(sameContent, not(restartsPods)), Safe, "Changes the labels or annotations of {name}."},
	{"object", onlyRereadsConfig, implied, ""},
	{"object", restartsHarmlessly, Rolling, "Restarts {name}: {detail}."},
	{"object", restartsPods, Disruptive, "Restarts {name}, which is not known to be harmless: {detail}."},
	{"object", changesHarmlessKeys, Rolling, "Changes {keys} in {name}, which restarts the pods that read it."},
	{"object", all(kind("ConfigMap"), modified), Disruptive, "Changes {keys} in {name}, which is not known to be harmless."},
	{"object", nil, Disruptive, "{verb} {name}, which is not known to be harmless."},
})

// customChanges judges every difference where either side is not Calico.
func (c *comparison) customChanges() (changes []Change) {
	for _, d := range c.customDifferences() {
		if r := firstRule(customRules, d); r.risk != implied && (!c.Adopting || r.risk != Safe) {
			changes = append(changes, r.describe(d))
		}
	}
	return changes
}

func (c *comparison) customDifferences() (found []*difference) {
	of := func(subject string) *difference {
		return c.setting(subject, c.old.setting(subject), c.new.setting(subject))
	}
	switch {
	case c.installs():
		return append(found, c.setting("install", none, c.new.setting("provider")))
	case c.differs("provider"):
		return append(found, of("provider"))
	case c.Adopting:
		found = append(found, c.setting("adoption", "unmanaged", "managed"))
	}
	for _, subject := range changedKeys(c.old.settings, c.new.settings) {
		found = append(found, of(subject))
	}
	// A cluster's CRDs are not read for an adoption.
	if before, after := crdsValue(c.old.set), crdsValue(c.new.set); before != after && !c.Adopting {
		found = append(found, c.setting("crds", before, after))
	}
	return append(found, c.objectDifferences()...)
}

func changedKeys[Text ~string | ~[]byte](before, after map[string]Text) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		was, had := before[key]
		now, has := after[key]
		return string(was) == string(now) && had == has
	})
}

func onlyAddsCRDs(d *difference) bool {
	return !slices.ContainsFunc(pick(d.old.set, isCRD), func(before manifest.Object) bool {
		after, stays := d.new.set.Get(before.ID)
		return stays && objectValue(before) != objectValue(after)
	})
}

func restartsPods(d *difference) bool { return restarts(d.before, d.after) }

// sameWithout reports whether a workload's spec stays as it is, apart from what strip removes.
func (d *difference) sameWithout(strip func(*unstructured.Unstructured)) bool {
	before, after := specOf(edit(d.before, strip)), specOf(edit(d.after, strip))
	return containsFields(before, after) && d.live[d.id] || digest(before) == digest(after)
}

func removeConfigHash(u *unstructured.Unstructured) {
	removeField(u, "spec", "template", "metadata", "annotations", manifest.ConfigHashAnnotation)
}

// onlyRereadsConfig holds for a restart that the change of a ConfigMap, or the adoption, accounts for.
func onlyRereadsConfig(d *difference) bool { return restartsPods(d) && d.sameWithout(removeConfigHash) }

func (v *view) restartsFreely(id manifest.ID) bool {
	return v.cni.restartsFreely != nil && v.cni.restartsFreely(v, id)
}

// restartsHarmlessly holds where only resources, the patch versions of images and checksums of the configuration change.
func restartsHarmlessly(d *difference) bool {
	if !restartsPods(d) || !d.old.restartsFreely(d.id) || !d.new.restartsFreely(d.id) {
		return false
	}
	return d.sameWithout(func(u *unstructured.Unstructured) {
		removeConfigHash(u)
		removeField(u, "spec", "template", "metadata", "annotations", "cilium.io/cilium-configmap-checksum")
		removeField(u, "spec", "template", "metadata", "labels", "helm.sh/chart")
		for _, c := range workloadOf(d.after).containers() {
			editContainerOf(u, c.Name, func(container *unstructured.Unstructured) {
				image, _, _ := unstructured.NestedString(container.Object, "image")
				setField(container, withoutPatchVersion(image), "image")
				setField(container, nil, "resources")
			})
		}
	})
}

func (d *difference) changedConfigKeys() []string {
	before, _ := d.old.set.ConfigMapData(d.id.Namespace, d.id.Name)
	after, _ := d.new.set.ConfigMapData(d.id.Namespace, d.id.Name)
	return changedKeys(before, after)
}

func (d *difference) configKeysText() string {
	return cmp.Or(diag.Enumerate(d.changedConfigKeys(), 8), "a field")
}

func changesHarmlessKeys(d *difference) bool {
	isSettings := d.id.Is(manifest.ConfigMap) && d.id.Name == d.new.cni.settings
	if !isSettings || !modified(d) || !d.new.restartsFreely(d.new.agent.ID) {
		return false
	}
	keys := d.changedConfigKeys()
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return !matches(key, d.new.cni.harmlessKeys) })
}

// asCustomAgent marks the live DaemonSet that is to become the node agent.
func asCustomAgent(live manifest.Object) manifest.Object {
	return edit(live, func(u *unstructured.Unstructured) {
		setField(u, "true", "metadata", "annotations", manifest.NodeAgentAnnotation)
	})
}
