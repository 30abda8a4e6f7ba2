package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/helm"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// loadCustom returns the objects of another CNI, as they are before the user's layers, and where each comes from.
func loadCustom(tree repo.Tree, config *netconfig.Config) (manifest.Set, map[manifest.ID]diag.Position, error) {
	read := chartItems
	if config.Spec.Custom.Chart == "" {
		read = manifestItems
	}
	items, problems := read(tree, config)
	if len(problems) > 0 {
		return nil, nil, problems
	}
	items, problems = selectItems(items, config)
	namespace, scopes := config.Spec.Custom.Namespace, scopesOf(objectsOf(items))
	var objects []manifest.Object
	origins := map[manifest.ID]diag.Position{}
	for _, item := range items {
		object := asApplied(item.Object, namespace, scopes)
		if first, repeated := origins[object.ID]; repeated {
			problems = append(problems, problemWith(item, "is defined twice, first in "+first.String(), "remove one of them"))
		}
		objects, origins[object.ID] = append(objects, object), item.Source
	}
	return withNamespace(manifest.NewSet(objects...), namespace), origins, problems.Err()
}

func objectsOf(items []kustomize.Item) (objects manifest.Set) {
	for _, item := range items {
		objects = append(objects, item.Object)
	}
	return objects
}

func problemWith(item kustomize.Item, message, fix string) diag.Problem {
	return diag.Problem{Position: item.Source, Field: item.ID.String(), Message: message, Fix: fix}
}

func readFiles(tree repo.Tree, config *netconfig.Config, field string, names []string) (files []helm.File, problems diag.List) {
	for i, name := range names {
		data, err := tree.ReadFile(name)
		if err == nil && len(bytes.TrimSpace(data)) == 0 {
			// A failed export leaves such a file, and the chart's defaults would take its place.
			err = errors.New("is empty")
		}
		files = append(files, helm.File{Name: name, Data: data})
		problems = append(problems, problemsAtSetting(config, fmt.Sprintf("%s[%d]", field, i), name, repo.Cause(err), "name a file with content, relative to this one")...)
	}
	return files, problems
}

func manifestItems(tree repo.Tree, config *netconfig.Config) (items []kustomize.Item, problems diag.List) {
	files, problems := readFiles(tree, config, "spec.custom.manifests", config.Spec.Custom.Manifests)
	for _, file := range files {
		found, err := kustomize.ParseItems(file.Name, file.Data)
		items, problems = append(items, found...), append(problems, diag.From(err)...)
	}
	return items, problems
}

func chartItems(tree repo.Tree, config *netconfig.Config) (items []kustomize.Item, problems diag.List) {
	custom := config.Spec.Custom
	values, problems := readFiles(tree, config, "spec.custom.valuesFiles", custom.ValuesFiles)
	chart, err := helm.ReadChart(tree, custom.Chart)
	problems = append(problems, problemsAtSetting(config, "spec.custom.chart", custom.Chart, err,
		"keep the whole chart in the repository; `calico-gitops vendor-chart` fetches one")...)
	if len(problems) > 0 {
		return nil, problems
	}
	inline, _ := json.Marshal(custom.Values) // each value is JSON already
	objects, err := helm.Render(helm.Release{
		Chart: chart, Name: custom.ReleaseName, Namespace: custom.Namespace, Values: append(values, helm.File{Name: "spec.custom.values", Data: inline}),
		KubernetesVersion: config.Spec.Cluster.KubernetesVersion, APIVersions: custom.APIVersions,
	})
	problems = diag.From(err)
	for _, object := range objects {
		found, err := kustomize.ParseItems(object.Name, object.Data)
		// A line of the output is none of the template.
		for _, item := range found {
			item.Source.Line = 0
			items = append(items, item)
		}
		for _, problem := range diag.From(err) {
			problem.Line = 0
			problems = append(problems, problem)
		}
	}
	return items, problems
}

// selectItems leaves out what spec.custom.omit names, and the hooks that no install or upgrade would run.
func selectItems(items []kustomize.Item, config *netconfig.Config) (kept []kustomize.Item, problems diag.List) {
	for _, item := range items {
		name := item.ID.Kind + "/" + item.ID.Name
		omit := "list " + name + " in spec.custom.omit"
		var object metav1.PartialObjectMetadata
		// A field of the wrong type is reported later.
		_ = item.Decode(&object)
		switch hook := strings.ToLower(object.Annotations["helm.sh/hook"]); {
		case slices.ContainsFunc(config.Spec.Custom.Omit, func(entry string) bool { return strings.EqualFold(entry, name) }):
		case strings.Contains(hook, "install"), strings.Contains(hook, "upgrade"):
			problems = append(problems, problemWith(item, "is a hook ("+diag.Truncate(hook, 60)+"), and none is run", "do its work yourself, and "+omit))
		case hook != "":
		case item.ID.Is(manifest.Secret):
			problems = append(problems, problemWith(item, "is a Secret", "create it outside Git, and "+omit))
		default:
			kept = append(kept, item)
		}
	}
	return kept, problems
}

// asApplied makes an object what Helm or kubectl would store.
func asApplied(object manifest.Object, namespace string, scopes map[schema.GroupKind]bool) manifest.Object {
	// None of these edits can fail.
	applied, _ := object.Edit(func(u *unstructured.Unstructured) error {
		if namespaced, known := scopeOf(object.ID.GroupKind(), scopes); known && !namespaced {
			u.SetNamespace("")
		} else if known && object.ID.Namespace == "" {
			u.SetNamespace(namespace)
		}
		if scheme.Scheme.Recognizes(object.GVK()) && !object.ID.Is(manifest.CRD) {
			dropNulls(u.Object)
		}
		if object.ID.Group == "batch" {
			// A Job that deleted itself would be drift, and run again.
			unstructured.RemoveNestedField(u.Object, "spec", "ttlSecondsAfterFinished")
		}
		return nil
	})
	return applied
}

// dropNulls removes the fields that a template leaves empty.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool {
			dropNulls(field)
			return field == nil
		})
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// withNamespace adds the release's namespace, unless it is there or every cluster has it.
func withNamespace(objects manifest.Set, name string) manifest.Set {
	if name == metav1.NamespaceSystem || name == metav1.NamespaceDefault || objects.Has(manifest.ID{Kind: manifest.Namespace.Kind, Name: name}) {
		return objects
	}
	e := newEditor(objects)
	e.add("v1", manifest.Namespace.Kind, "", name, map[string]any{})
	return e.result()
}
