package netconfig

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

const (
	nativeAPIVersion = "calico-gitops.io/v1alpha1"
	nativeKind       = "NetworkConfig"
)

// nativeFile is a NetworkConfig. People give it metadata out of habit, which is allowed and unused.
type nativeFile struct {
	APIVersion string                     `json:"apiVersion" enum:"calico-gitops.io/v1alpha1" required:"true"`
	Kind       string                     `json:"kind" enum:"NetworkConfig" required:"true"`
	Metadata   *metadata                  `json:"metadata"`
	Spec       v1alpha1.NetworkConfigSpec `json:"spec"`
}

type metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

var nativeShape = shapeOf(reflect.TypeFor[nativeFile](), "")

// readFile returns the spec that one file declares, or nil if it cannot tell.
func readFile(rep *report, file, dir string, data []byte) *value {
	roots, err := yamlfile.Parse(file, data)
	r := &reader{report: rep, file: file, dir: dir}
	switch {
	case err != nil:
		rep.problems = append(rep.problems, diag.From(err)...)
	case len(roots) == 0:
		r.fail(&value{at: diag.Position{File: file}}, "is empty", "restore it, or write a NetworkConfig with spec.version and spec.ipPools")
	case len(roots) > 1:
		r.fail(r.newValue("", "", roots[1]), "holds a second YAML document",
			"keep one a file; other objects go in a kustomization.yaml's resources")
	default:
		return r.readDocument(roots[0])
	}
	return nil
}

func (r *reader) readDocument(root *yaml.Node) *value {
	file := r.newValue("", "", root)
	if r.root = shapeOfDocument(root); r.root == nil {
		key, kind := yamlfile.Lookup(root, "kind")
		r.fail(r.newValue("", "kind", key), diag.Quote(kind.Value)+" does not describe a network",
			"use a NetworkConfig, or one Gardener Network or Shoot")
		return nil
	}
	if r.read(r.root, root, file); file.invalid {
		return nil
	}
	for _, field := range r.root.fields {
		if v := file.get(field.name); field.required && (v == nil || v.drop) {
			r.fail(r.newValue("", field.name, root), "is required", "add "+field.name+": "+field.enum[0])
		}
	}
	switch spec := file.get("spec"); {
	case r.root != nativeShape:
		// Merging with nothing drops the nulls.
		return translateGardener(r.report, r.root, r.merge(r.root, nil, file))
	case spec == nil:
		return r.newValue("spec", "spec", root)
	case spec.invalid:
		return nil
	default:
		return spec
	}
}

// shapeOfDocument returns nil for an object of some other kind.
func shapeOfDocument(root *yaml.Node) *shape {
	text := func(key string) string {
		if _, v := yamlfile.Lookup(root, key); v != nil {
			return strings.ToLower(v.Value)
		}
		return ""
	}
	switch kind, version := text("kind"), text("apiVersion"); {
	case kind == "network" && version != nativeAPIVersion, kind == "" && strings.HasPrefix(version, "extensions.gardener"):
		return networkShape
	case kind == "shoot", kind == "" && strings.HasPrefix(version, "core.gardener"):
		return shootShape
	case kind != "" && diag.Nearest(kind, []string{nativeKind}) == "":
		return nil
	case strings.Contains(version, "gardener"):
		return providerConfigShape
	}
	return nativeShape
}

// IsNative tells a document that is read as our own NetworkConfig from one of Gardener's.
func IsNative(root *yaml.Node) bool { return shapeOfDocument(root) == nativeShape }

// IsGardener reports whether a document is a Network, a Shoot or a providerConfig.
func IsGardener(root *yaml.Node) bool { return shapeOfDocument(root) != nil && !IsNative(root) }
