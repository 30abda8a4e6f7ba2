package cli_test

import (
	_ "embed"
	"encoding/json"
	"maps"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

//go:embed testdata/commits.yaml
var commitCases []byte

// yamlMap is whatever a case writes, valid or not.
type yamlMap map[string]json.RawMessage

type commitCase struct {
	Name, Why, Want string
	Before, After   []yamlMap
	Spec, SpecAfter yamlMap
	Mentions        []string
}

var apiVersions = map[string]string{"": `"crd.projectcalico.org/v1"`, `"v3"`: `"projectcalico.org/v3"`, `"k8s"`: `"networking.k8s.io/v1"`}

func asYAML(value any) string {
	GinkgoHelper()
	text, err := yaml.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func commitOf(objects []yamlMap, specs ...yamlMap) map[string]string {
	spec := yamlMap{"version": []byte(`"v3.31.7"`), "ipPools": []byte(`[{"name": "pods", "cidr": "10.244.0.0/16"}]`)}
	for _, more := range specs {
		maps.Copy(spec, more)
	}
	documents := "# The cluster's own objects.\n"
	for _, object := range objects {
		object = maps.Clone(object)
		object["apiVersion"] = []byte(apiVersions[string(object["apiVersion"])])
		documents += "---\n" + asYAML(object)
	}
	return map[string]string{
		"prod/networkconfig.yaml": strings.TrimSuffix(settingsHeader, "spec:\n") + asYAML(map[string]yamlMap{"spec": spec}),
		"prod/kustomization.yaml": "resources: [objects.yaml]\n", "prod/objects.yaml": documents,
	}
}

var _ = Describe("a commit that is easy to misjudge", func() {
	var cases []commitCase
	if err := yaml.UnmarshalStrict(commitCases, &cases); err != nil {
		panic(err)
	}
	for _, c := range cases {
		It("is "+c.Want+": "+c.Name, func() {
			dir := committedRepository(commitOf(c.Before, c.Spec))
			writeFiles(dir, commitOf(c.After, c.Spec, c.SpecAfter))
			got := run(dir, "plan", "--base", "main")
			if c.Want == "invalid" {
				Expect(got.Code).To(Equal(1), got.Stdout)
				got = run(dir, "validate")
				Expect(got.Code).To(Equal(1))
				Expect(got.Stderr).To(MatchRegexp(`(?m)^prod/\w+\.yaml:\d+: `))
			} else {
				Expect(got.Stdout).To(HavePrefix("prod: "+c.Want+"\n"), got.Stderr)
				Expect(got.Code).To(Equal(map[string]int{"disruptive": 2}[c.Want]))
			}
			for _, word := range c.Mentions {
				Expect(strings.ToLower(got.Stdout + got.Stderr)).To(ContainSubstring(strings.ToLower(word)))
			}
		})
	}
})
