package cli_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("validate refuses a render that the controller could not store", func() {
	files := map[string]string{"overlays/a/networkconfig.yaml": exampleBase}
	kustomization := "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources:\n"
	// JSON spends six bytes on each of these, so a small repository is enough.
	text := strings.Repeat("<", 170_000)
	for i := range 135 {
		kustomization += fmt.Sprintf("- %d.yaml\n", i)
		files[fmt.Sprintf("overlays/a/%d.yaml", i)] = fmt.Sprintf(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, namespace: kube-system}, data: {text: %q}}", i, text)
	}
	files["overlays/a/kustomization.yaml"] = kustomization
	dir := GinkgoT().TempDir()
	writeFiles(dir, files)
	got := run(dir, "validate", ".")
	Expect(got.Code).To(Equal(1))
	Expect(got.Stdout + got.Stderr).To(MatchRegexp(`overlays/a: the render takes 13\d.* the limit is 128 MiB; the largest are ConfigMap/kube-system/c`))
})
