package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ConfigRef is a pod's use of a ConfigMap in its own namespace.
type ConfigRef struct {
	Name string
	// Key is empty where the pod reads every key.
	Key      string
	Optional bool
}

// ConfigRefs lists what a pod reads from ConfigMaps.
func ConfigRefs(pod *corev1.PodSpec) []ConfigRef {
	var refs []ConfigRef
	add := func(name string, optional *bool, items ...corev1.KeyToPath) {
		if len(items) == 0 {
			items = []corev1.KeyToPath{{}}
		}
		for _, item := range items {
			refs = append(refs, ConfigRef{Name: name, Key: item.Key, Optional: optional != nil && *optional})
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, env := range container.Env {
			if from := env.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				add(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, corev1.KeyToPath{Key: from.ConfigMapKeyRef.Key})
			}
		}
		for _, from := range container.EnvFrom {
			if from.ConfigMapRef != nil {
				add(from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if from := volume.ConfigMap; from != nil {
			add(from.Name, from.Optional, from.Items...)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if from := source.ConfigMap; from != nil {
				add(from.Name, from.Optional, from.Items...)
			}
		}
	}
	return refs
}

// ConfigMapData returns a ConfigMap's keys, binary ones included, and whether the set holds it.
func (s Set) ConfigMapData(namespace, name string) (map[string]string, bool) {
	object, ok := s.Get(ID{Kind: ConfigMap.Kind, Namespace: namespace, Name: name})
	var configMap corev1.ConfigMap
	if !ok || object.Decode(&configMap) != nil {
		return nil, false
	}
	data := configMap.Data
	if data == nil {
		data = map[string]string{}
	}
	for key, value := range configMap.BinaryData {
		data[key] = string(value)
	}
	return data, true
}

// ConfigHash returns the value of ConfigHashAnnotation for a pod that reads
// refs. It is empty if the set holds none of them.
func (s Set) ConfigHash(namespace string, refs []ConfigRef) string {
	read := map[string]string{}
	configMaps := map[string]map[string]string{}
	for _, ref := range refs {
		if _, ok := configMaps[ref.Name]; !ok {
			configMaps[ref.Name], _ = s.ConfigMapData(namespace, ref.Name)
		}
		for key, value := range configMaps[ref.Name] {
			if ref.Key == "" || ref.Key == key {
				read[ref.Name+"/"+key] = hex.EncodeToString([]byte(value))
			}
		}
	}
	if len(read) == 0 {
		return ""
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(read)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
