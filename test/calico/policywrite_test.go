//go:build linux

package calico_test

import (
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

// overlay returns the files that add objects to the cluster's directory.
func overlay(written manifest.Set) map[string]string {
	return map[string]string{"lab/kustomization.yaml": "resources: [policies.yaml]\n", "lab/policies.yaml": string(written.YAML())}
}

// render returns the whole cluster, with the user's objects in stored form.
func (s *policySite) render(written manifest.Set) manifest.Set {
	GinkgoHelper()
	files := fstest.MapFS{"lab/networkconfig.yaml": {Data: []byte(s.config.file())}}
	if len(written) > 0 {
		for name, text := range overlay(written) {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	rendered, err := render.Cluster(repo.FS(files), "lab")
	Expect(err).NotTo(HaveOccurred(), "%s", written.YAML())
	return rendered.Objects
}

// write replaces the policies that the test wrote before with those of a render, and waits until every node enforces them.
func (s *policySite) write(rendered manifest.Set) {
	GinkgoHelper()
	for _, object := range s.written {
		Expect(s.Client.Delete(s.ctx, object.Unstructured())).To(Succeed())
	}
	s.written = nil
	for _, object := range rendered.Filter(isUnderTest) {
		s.create(object)
	}
	s.awaitFelix()
}

// isUnderTest leaves out the policies of Calico's own pods, which the controller applies.
func isUnderTest(o manifest.Object) bool { return o.ID.IsPolicy() && o.ID.Namespace != "kube-system" }

func (s *policySite) create(object manifest.Object) {
	GinkgoHelper()
	Expect(s.Client.Create(s.ctx, object.Unstructured(), client.FieldValidation("Strict"))).To(Succeed())
	s.written = s.written.With(object)
}

// commitPolicies has the controller apply objects, with whatever approvals it asks for.
func (s *policySite) commitPolicies(written manifest.Set) {
	GinkgoHelper()
	_, err := s.repo.Commit("Change the policies", overlay(written))
	Expect(err).NotTo(HaveOccurred())
	s.deploy(s.config)
	s.write(nil)
}

func objects(documents string) manifest.Set {
	GinkgoHelper()
	var all []manifest.Object
	for document := range strings.SplitSeq(documents, "\n---\n") {
		data, err := yaml.YAMLToJSON([]byte(document))
		Expect(err).NotTo(HaveOccurred())
		object, err := manifest.FromJSON(data)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, object)
	}
	return manifest.NewSet(all...)
}
