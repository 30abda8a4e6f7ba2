package review

import (
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// pathRole says how a path is used, and so what else it brings in.
type pathRole int

const (
	// asSettings is a networkconfig.yaml or a profile.
	asSettings pathRole = iota
	// asKustomization is a kustomization file, whose every string may be a path.
	asKustomization
	// asContent is a file, or a directory with all below it.
	asContent
)

type pathUse struct {
	pathRole pathRole
	name     string
}

// pathResult says whether a path differs from the base, and which paths it refers to.
type pathResult struct {
	differs bool
	next    []pathUse
}

var (
	settingsFiles      = []string{netconfig.FileName, netconfig.OtherFileName}
	kustomizationFiles = konfig.RecognizedKustomizationFileNames()
)

// changeDetector tells which clusters a change cannot affect, for much less than loading
// them costs. It follows the paths that files name, and errs towards "may affect".
type changeDetector struct {
	base, head repo.Tree
	results    sync.Map
}

// mayChange reports whether anything that the cluster could read differs.
func (d *changeDetector) mayChange(dir string) bool {
	return d.differs(append(d.ownFiles(dir, asSettings, settingsFiles), d.ownFiles(dir, asKustomization, kustomizationFiles)...))
}

// changesObjects is mayChange for a cluster whose effective settings are the same on both sides.
func (d *changeDetector) changesObjects(dir string, spec v1alpha1.NetworkConfigSpec) bool {
	uses := d.ownFiles(dir, asKustomization, kustomizationFiles)
	for _, component := range spec.Components {
		uses = append(uses, pathUse{asContent, component})
	}
	for _, name := range slices.Concat(spec.Traffic.WorkloadPaths(), spec.Custom.Paths()) {
		uses = append(uses, pathUse{asContent, name})
	}
	if spec.Base != "" {
		uses = append(uses, pathUse{asContent, spec.Base})
	}
	if spec.CRDs != "" {
		uses = append(uses, pathUse{asContent, path.Join(spec.CRDs, spec.Version)})
	}
	return d.differs(uses)
}

// ownFiles returns the files of these names, in any letter case, that either side has in dir.
func (d *changeDetector) ownFiles(dir string, as pathRole, names []string) []pathUse {
	var uses []pathUse
	for _, tree := range []repo.Tree{d.base, d.head} {
		entries, _ := tree.ReadDir(dir)
		for _, entry := range entries {
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, entry.Name) }) {
				uses = append(uses, pathUse{as, path.Join(dir, entry.Name)})
			}
		}
	}
	return uses
}

func (d *changeDetector) differs(queue []pathUse) bool {
	seen := map[pathUse]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if u := queue[0]; !seen[u] {
			seen[u] = true
			known, ok := d.results.Load(u)
			if !ok {
				known, _ = d.results.LoadOrStore(u, sync.OnceValue(func() pathResult { return d.follow(u) }))
			}
			result := known.(func() pathResult)()
			if result.differs {
				return true
			}
			queue = append(queue, result.next...)
		}
	}
	return false
}

// follow reads one path in the head, and asks whether the base has the same content there.
func (d *changeDetector) follow(u pathUse) pathResult {
	head, inputs := d.head.Recording()
	var result pathResult
	real, kind, err := head.Resolve(u.name)
	switch {
	case err != nil:
	case real != u.name && u.pathRole == asContent:
		// Going on from the real name ends a loop of links.
		result.next = []pathUse{{asContent, real}}
	case kind == repo.Directory:
		entries, _ := head.ReadDir(real)
		for _, entry := range entries {
			as := asContent
			if slices.Contains(kustomizationFiles, entry.Name) {
				as = asKustomization
			}
			result.next = append(result.next, pathUse{as, path.Join(real, entry.Name)})
		}
	default:
		data, _ := head.ReadFile(real)
		switch u.pathRole {
		case asSettings:
			result.next = namedBySettings(real, data)
		case asKustomization:
			dir, _, _ := head.Resolve(path.Dir(u.name))
			result = namedByKustomization(dir, data)
		}
	}
	result.differs = result.differs || !inputs.Unchanged(d.base)
	return result
}

// settingsPaths are the fields of a spec that name files which it reads.
var settingsPaths = map[string]pathRole{
	"extends": asSettings, "base": asContent, "crds": asContent, "components": asContent, "addComponents": asContent, "approvalsFrom": asContent,
	"traffic.workloads": asContent, "custom.chart": asContent, "custom.manifests": asContent, "custom.valuesFiles": asContent,
}

func namedBySettings(file string, data []byte) []pathUse {
	var uses []pathUse
	documents, _ := yamlfile.Parse(file, data)
	for _, document := range documents {
		_, spec := yamlfile.Lookup(document, "spec")
		for field, as := range settingsPaths {
			value := spec
			for key := range strings.SplitSeq(field, ".") {
				_, value = yamlfile.Lookup(value, key)
			}
			uses = append(uses, paths(path.Dir(file), value, as)...)
		}
	}
	return uses
}

// pathFields are the fields of a kustomization that can name files.
var pathFields = []string{
	"resources", "bases", "components", "crds", "configurations", "openapi", "patches", "patchesStrategicMerge",
	"patchesJson6902", "replacements", "configMapGenerator", "secretGenerator",
}

func namedByKustomization(dir string, data []byte) pathResult {
	var result pathResult
	documents, _ := yamlfile.ParseLenient(dir, data)
	for _, document := range documents {
		for i := 0; i+1 < len(document.Content); i += 2 {
			is := func(field string) bool { return strings.EqualFold(field, document.Content[i].Value) }
			if slices.ContainsFunc(pathFields, is) {
				result.next = append(result.next, paths(dir, document.Content[i+1], asContent)...)
			}
			// Their configuration names further files, in ways of its own.
			result.differs = result.differs || slices.ContainsFunc([]string{"transformers", "generators", "validators"}, is)
		}
	}
	return result
}

// paths reads every string at or below node as a path, or as key=path.
func paths(dir string, node *yaml.Node, as pathRole) []pathUse {
	if node == nil {
		return nil
	}
	var uses []pathUse
	for _, child := range node.Content {
		uses = append(uses, paths(dir, child, as)...)
	}
	_, afterKey, _ := strings.Cut(node.Value, "=")
	for _, ref := range []string{node.Value, strings.TrimSpace(node.Value), afterKey} {
		if name, err := repo.Join(dir, ref); err == nil && ref != "" {
			uses = append(uses, pathUse{as, name})
		}
	}
	return slices.Compact(uses)
}
