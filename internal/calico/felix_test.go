package calico_test

import (
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

type openAPI struct {
	Type, Pattern    string
	Enum, Required   []string
	Minimum, Maximum *int64
	IntOrString      bool               `yaml:"x-kubernetes-int-or-string"`
	AllOf            []openAPI          `yaml:"allOf"`
	Additional       *openAPI           `yaml:"additionalProperties"`
	Items            *openAPI           `yaml:"items"`
	Properties       map[string]openAPI `yaml:"properties"`
}

func upstreamFelix(version string) openAPI {
	roots, err := yamlfile.Parse("crds.yaml", manifesttest.UpstreamFile(Skip, version, "crds.yaml"))
	Expect(err).NotTo(HaveOccurred())
	for _, root := range roots {
		_, metadata := yamlfile.Lookup(root, "metadata")
		if _, name := yamlfile.Lookup(metadata, "name"); strings.HasPrefix(name.Value, "felixconfigurations.") {
			var crd struct {
				Spec struct {
					Versions []struct{ Schema map[string]openAPI }
				}
			}
			Expect(root.Decode(&crd)).To(Succeed())
			return crd.Spec.Versions[0].Schema["openAPIV3Schema"].Properties["spec"]
		}
	}
	Fail("no FelixConfiguration CRD")
	return openAPI{}
}

func expectSameType(path string, ours *calico.FelixType, theirs openAPI) {
	if theirs.IntOrString {
		Expect(ours.Kind).To(Equal(calico.FelixNumberOrText), path)
		return
	}
	Expect(map[calico.FelixKind]string{
		calico.FelixText: "string", calico.FelixDuration: "string", calico.FelixBool: "boolean",
		calico.FelixNumber: "integer", calico.FelixList: "array", calico.FelixObject: "object",
	}[ours.Kind]).To(Equal(theirs.Type), path)
	choices, isChoice := strings.CutPrefix(theirs.Pattern, "^(?i)(")
	switch {
	case theirs.AllOf != nil:
		theirs.Enum = theirs.AllOf[0].Enum
	case isChoice:
		theirs.Enum = strings.Split(strings.TrimSuffix(choices, ")?$"), "|")
	case theirs.Pattern != "" && ours.Kind == calico.FelixDuration:
		Expect("1h2m3s1500ms").To(MatchRegexp(theirs.Pattern), path)
	default:
		Expect(min(len(ours.Pattern), 1)).To(Equal(min(len(theirs.Pattern), 1)), "%s has a pattern on one side only", path)
	}
	Expect(ours.Enum).To(ConsistOf(theirs.Enum), path)
	Expect(ours.Required).To(ConsistOf(theirs.Required), path)
	Expect(theirs.Minimum == nil || ours.Min >= *theirs.Minimum).To(BeTrue(), path)
	Expect(theirs.Maximum == nil || ours.Max <= *theirs.Maximum).To(BeTrue(), path)
	Expect(slices.Sorted(maps.Keys(ours.Fields))).To(Equal(slices.Sorted(maps.Keys(theirs.Properties))), path)
	for name, field := range ours.Fields {
		expectSameType(path+"."+name, field, theirs.Properties[name])
	}
	for _, element := range []*openAPI{theirs.Items, theirs.Additional} {
		if element != nil {
			expectSameType(path+"[]", ours.Element, *element)
		}
	}
}

var _ = Describe("the table of Felix fields", func() {
	for _, version := range calico.Versions() {
		It("has the names, types and choices of the CRD of "+version, func() {
			ours := &calico.FelixType{Kind: calico.FelixObject, Fields: map[string]*calico.FelixType{}}
			for _, field := range calico.FelixFields(version) {
				Expect(ours.Fields).NotTo(HaveKey(field.Name))
				ours.Fields[field.Name] = field.FelixType
			}
			expectSameType("spec", ours, upstreamFelix(version))
		})
	}

	DescribeTable("spells a value for the environment",
		func(name, raw, want string) {
			field, _ := calico.LookupFelix("v3.31.7", name)
			text, ok := field.EnvValue([]byte(raw))
			Expect(ok).To(Equal(want != ""))
			if ok {
				Expect(field.Env + "=" + text).To(Equal(want))
				byEnv, _ := calico.FelixFieldByEnv("v3.31.7", strings.ToLower(field.Env))
				Expect(byEnv.Name).To(Equal(name))
			}
		},
		EntryDescription("%[1]s"),
		Entry(nil, "ipipMTU", "1440", "FELIX_IPINIPMTU=1440"),
		Entry(nil, "reportingInterval", `"1m30.5s"`, "FELIX_REPORTINGINTERVALSECS=90.5"),
		Entry(nil, "iptablesLockProbeInterval", `"1s"`, "FELIX_IPTABLESLOCKPROBEINTERVALMILLIS=1000"),
		Entry(nil, "kubeNodePortRanges", `[80, "30000:32767"]`, "FELIX_KUBENODEPORTRANGES=80,30000:32767"),
		Entry(nil, "routeTableRanges", `[{"min": 1, "max": 2}]`, ""),
	)
})
