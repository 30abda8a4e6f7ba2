package render_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
	"github.com/calico-gitops/calico-gitops/render"
)

// example is one YAML document in Calico's manual.
type example struct{ page, text string }

var (
	fence     = regexp.MustCompile("(?ms)^( *)```[^\n]*\n(.*?)^ *```")
	hereDoc   = regexp.MustCompile(`(?ms)<<-? *['"]?EOF[^\n]*\n(.*?)^ *EOF`)
	separator = regexp.MustCompile(`(?m)^ *---.*\n`)
	isV3      = regexp.MustCompile(`apiVersion: projectcalico\.org/v3\b`)
)

// examplesOf returns the distinct documents of projectcalico.org/v3 in a release's manual.
func examplesOf(version string) (examples []example) {
	GinkgoHelper()
	if os.Getenv("CALICO_DOCS_DIR") == "" {
		Skip("set CALICO_DOCS_DIR to a copy of github.com/tigera/docs")
	}
	minor, _ := calico.Minor(version)
	manual := os.DirFS(filepath.Join(os.Getenv("CALICO_DOCS_DIR"), "calico_versioned_docs", fmt.Sprint("version-3.", minor)))
	Expect(fs.WalkDir(manual, ".", func(page string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(page) != ".mdx" {
			return err
		}
		data, err := fs.ReadFile(manual, page)
		for _, text := range documentsIn(string(data)) {
			if isV3.MatchString(text) && !slices.ContainsFunc(examples, func(e example) bool { return e.text == text }) {
				examples = append(examples, example{page, text})
			}
		}
		return err
	})).To(Succeed())
	return examples
}

// documentsIn returns what a reader would copy from a page: a block of code, or what it feeds to a command.
func documentsIn(page string) (documents []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		code := regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[2], "")
		inputs := hereDoc.FindAllStringSubmatch(code, -1)
		if inputs == nil {
			documents = append(documents, separator.Split(code, -1)...)
		}
		for _, input := range inputs {
			documents = append(documents, separator.Split(input[1], -1)...)
		}
	}
	return documents
}

func (e example) render(version string) error {
	settings := `{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, metadata: {name: manual},
  spec: {version: ` + version + `, backend: bird, ipPools: [{name: ours, cidr: 100.64.0.0/16, encapsulation: None}]}}`
	_, err := render.Cluster(repo.FS(fstest.MapFS{
		"networkconfig.yaml": {Data: []byte(settings)},
		"kustomization.yaml": {Data: []byte("resources: [example.yaml]")},
		"example.yaml":       {Data: []byte(e.text)},
	}), ".")
	return err
}

// object returns false unless the example is a single object of a kind that we store.
func (e example) object() (manifest.Object, bool) {
	documents, err := yamlfile.Parse(e.page, []byte(e.text))
	if err != nil || len(documents) != 1 {
		return manifest.Object{}, false
	}
	object, err := manifest.FromNode(documents[0])
	return object, err == nil && policy.Knows(object)
}

// prepare makes the namespace, the tier and the filters that an example takes for granted.
func (o oracle) prepare(ctx context.Context, object manifest.Object) {
	if namespace := object.ID.Namespace; len(content.IsDNS1123Label(namespace)) == 0 {
		Expect(client.IgnoreAlreadyExists(o.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))).To(Succeed())
	}
	reading := policy.Read(object, o.version)
	if reading.Tier != "" {
		o.run("apply", v3Object("Tier", reading.Tier, "{order: 100}"))
	}
	for _, filter := range reading.Filters {
		o.run("apply", v3Object("BGPFilter", filter, "{}"))
	}
}

// remove spares starting calicoctl where it can.
func (o oracle) remove(ctx context.Context, e example) {
	object, isSingle := e.object()
	if !isSingle {
		o.runOn("delete", []byte(e.text))
	} else if live := o.live(ctx, object, policy.Read(object, o.version).Stored); live != nil {
		Expect(o.Client.Delete(ctx, live)).To(Succeed())
	}
}

// The outcomes that are right. Any other is the text of a difference.
const (
	bothAccept = "both accept"
	bothRefuse = "both refuse"
	unjudged   = "valid, and of a kind that only Calico's API server has"
)

// refusedOnPurpose holds a part of our message for each sort of example that calicoctl takes and we do not.
var refusedOnPurpose = []string{
	// The settings own this object.
	"FelixConfiguration/default: is already rendered",
	// calicoctl ignores the letter case of a key. Kubernetes, and so Calico's API server, does not.
	"loadbalancer: unknown field",
}

func (o oracle) outcome(ctx context.Context, e example) string {
	object, isSingle := e.object()
	if isSingle {
		o.prepare(ctx, object)
	}
	refusal, output := e.render(o.version), o.runOn("apply", []byte(e.text))
	if refusal == nil && strings.Contains(output, "unknown resource type") {
		return unjudged
	}
	if !strings.Contains(output, "Successfully applied") {
		if refusal == nil {
			return e.page + ": only calicoctl refuses it: " + output
		}
		return bothRefuse
	}
	defer o.remove(ctx, e)
	if refusal != nil {
		if i := slices.IndexFunc(refusedOnPurpose, func(part string) bool { return strings.Contains(refusal.Error(), part) }); i >= 0 {
			return refusedOnPurpose[i]
		}
		return e.page + ": only we refuse it: " + refusal.Error()
	}
	if isSingle {
		if difference := o.difference(ctx, object); difference != "" {
			return e.page + ": " + difference
		}
	}
	return bothAccept
}

var _ = Describe("Calico's manual", func() {
	for _, version := range calico.Versions() {
		It(version+" has only examples that we store as calicoctl does, or that it refuses too", func(ctx context.Context) {
			examples := examplesOf(version)
			o, counts := startOracle(ctx, version), map[string]int{}
			for _, e := range examples {
				counts[o.outcome(ctx, e)]++
			}
			AddReportEntry("examples", fmt.Sprintf("%d: %#v", len(examples), counts))
			Expect(slices.Collect(maps.Keys(counts))).To(HaveEach(BeElementOf(append([]string{bothAccept, bothRefuse, unjudged}, refusedOnPurpose...))))
			Expect(counts[bothAccept]).To(BeNumerically(">", len(examples)/2))
		})
	}
})
