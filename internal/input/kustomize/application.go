package kustomize

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// BuildApplication builds an application's kustomization, to learn what it runs. Nothing of it is applied, so it may
// rename objects and hold Secrets, which are left out. The errors are those of Load and Apply.
func BuildApplication(tree repo.Tree, dir string) ([]Item, error) {
	layer, err := Load(tree, dir, application)
	if err != nil {
		return nil, err
	}
	result, err := Apply(nil, layer)
	if err != nil {
		return nil, err
	}
	return result.Items, nil
}

// skippedInApplications are the fields that bear on no pod's name, labels, account or ports.
var skippedInApplications = []string{
	"secretGenerator", "configMapGenerator", "images", "imageTags", "commonAnnotations", "buildMetadata", "validators",
}

// readApplication is read, with names that may change.
func (r *reader) readApplication() {
	affixes := types.Kustomization{}
	var at entry
	for name, into := range map[string]*string{"namePrefix": &affixes.NamePrefix, "nameSuffix": &affixes.NameSuffix} {
		if node := child(r.root, name); node != nil && node.Kind == yaml.ScalarNode {
			at, *into = r.at(r.root, "namePrefix and nameSuffix"), node.Value
			dropKeys(r.root, func(key string) bool { return key == name })
		}
	}
	dropKeys(r.root, func(key string) bool { return slices.Contains(skippedInApplications, key) })
	r.read()
	if affixes.NamePrefix+affixes.NameSuffix != "" {
		r.addStep(step{at: at, fragment: affixes, selects: everything, crossObject: true})
	}
}
