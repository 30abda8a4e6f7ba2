package scaffold

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// PoliciesDir is where, in a cluster's directory, imported policies go.
	PoliciesDir   = "policies"
	kustomization = "kustomization.yaml"
	// maxFileName leaves room, within the 255 bytes of most file systems, for a digest and the extension.
	maxFileName = 200
)

type resourceList struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Resources  []string `yaml:"resources"`
}

func kustomizationOf(resources ...string) []byte {
	return manifest.EncodeYAML(resourceList{APIVersion: "kustomize.config.k8s.io/v1beta1", Kind: "Kustomization", Resources: resources})
}

// WritePolicies gives each object a file below the cluster's directory, and has its kustomization list them.
func (w Writer) WritePolicies(top, dir string, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	cluster, err := localfile.Rel(top, dir)
	if err != nil {
		return err
	}
	files := make([]string, len(objects))
	for i, o := range objects {
		files[i] = policyFile(o)
		if err := w.write(top, path.Join(cluster, PoliciesDir, files[i]), o.YAML()); err != nil {
			return err
		}
	}
	if err := w.write(top, path.Join(cluster, PoliciesDir, kustomization), kustomizationOf(files...)); err != nil {
		return err
	}
	name := kustomization
	for _, other := range []string{"kustomization.yml", "Kustomization"} {
		if localfile.Exists(filepath.Join(dir, other)) {
			name = other
		}
	}
	return w.create(top, path.Join(cluster, name), kustomizationOf(PoliciesDir), "see that its resources list "+PoliciesDir)
}

// policyFile is NAMESPACE/KIND-NAME.yaml.
func policyFile(o manifest.Object) string {
	kind := strings.ToLower(o.ID.Kind)
	if strings.HasSuffix(o.ID.Group, ".k8s.io") {
		// Calico has a kind of the same name.
		kind = "kubernetes" + kind
	}
	name := kind + "-" + o.ID.Name
	if len(name) > maxFileName {
		name = name[:maxFileName] + "-" + o.Hash
	}
	return path.Join(o.ID.Namespace, name+".yaml")
}
