package install

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/config"
)

// manifests is config/default, with the one object that options change set apart.
type manifests struct {
	fixed      []*unstructured.Unstructured
	deployment *appsv1.Deployment
}

func loadManifests(o Options) (manifests, error) {
	files, err := configInMemory()
	if err != nil {
		return manifests{}, err
	}
	dirs := []string{"/default"}
	if o.Handover {
		dirs = append(dirs, "/handover")
	}
	if o.CustomCNI {
		dirs = append(dirs, "/custom-cni")
	}
	var resources []*resource.Resource
	for _, dir := range dirs {
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
		if err != nil {
			return manifests{}, fmt.Errorf("build the embedded manifests: %w", err)
		}
		resources = append(resources, built.Resources()...)
	}
	m := manifests{deployment: &appsv1.Deployment{}}
	for _, built := range resources {
		var object any = m.deployment
		if built.GetKind() != "Deployment" {
			m.fixed = append(m.fixed, &unstructured.Unstructured{})
			object = m.fixed[len(m.fixed)-1]
		}
		data, err := built.AsYAML()
		if err != nil {
			return manifests{}, err
		}
		if err := yaml.UnmarshalStrict(data, object); err != nil {
			return manifests{}, err
		}
	}
	return m, nil
}

func configInMemory() (filesys.FileSystem, error) {
	files := filesys.MakeFsInMemory()
	return files, fs.WalkDir(config.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := config.FS.ReadFile(name)
		if err != nil {
			return err
		}
		return files.WriteFile("/"+name, data)
	})
}

// with returns the fixed objects, followed by the given ones.
func (m manifests) with(typed ...runtime.Object) ([]*unstructured.Unstructured, error) {
	objects := slices.Clone(m.fixed)
	for _, object := range typed {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(content, "status")
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return objects, nil
}

// Objects returns those of a new install, in the order in which they are applied.
func Objects(o Options) ([]*unstructured.Unstructured, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	m, err := loadManifests(o)
	if err != nil {
		return nil, err
	}
	o.customize(m.deployment)
	typed := []runtime.Object{m.deployment}
	if o.URL != "" {
		typed = append(typed, o.newNetworkSync())
	}
	return m.with(typed...)
}

// Export writes them as YAML.
func Export(w io.Writer, o Options) error {
	objects, err := Objects(o)
	if err != nil {
		return err
	}
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", data); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) newNetworkSync() *v1alpha1.NetworkSync {
	sync := &v1alpha1.NetworkSync{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "calico"}}
	sync.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NetworkSync"))
	o.setSource(&sync.Spec.Source)
	o.setProbes(&sync.Spec)
	return sync
}

func (o Options) setProbes(spec *v1alpha1.NetworkSyncSpec) {
	if spec.Probes == nil && o.Probes {
		spec.Probes = &v1alpha1.Probes{}
	}
	if spec.Probes != nil {
		spec.Probes.Enabled = o.Probes
	}
}

// setSource sets what the options say. A ref and credentials that they leave out
// are kept only for the same URL, so that a password never goes to a new host.
func (o Options) setSource(source *v1alpha1.Source) {
	moved := source.URL != o.URL
	source.URL, source.Path, source.Files = o.URL, path.Clean(o.Path), nil
	if moved || slices.ContainsFunc([]string{"branch", "tag", "semver", "commit"}, o.Given) {
		source.Ref = o.Ref
	}
	if moved || o.Given("secret") {
		source.SecretRef = nil
	}
	if o.Secret != "" {
		source.SecretRef = &v1alpha1.SecretRef{Name: o.Secret}
	}
}
