package helm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

const maxOutputBytes = 16 << 20

// stableAPIs is fixed, since Helm's own list follows the libraries that it is built with, and so would change with our releases.
var stableAPIs = strings.Fields(`v1 admissionregistration.k8s.io/v1 apiextensions.k8s.io/v1 apiregistration.k8s.io/v1 apps/v1
	authentication.k8s.io/v1 authorization.k8s.io/v1 autoscaling/v1 autoscaling/v2 batch/v1 certificates.k8s.io/v1
	coordination.k8s.io/v1 discovery.k8s.io/v1 events.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1 networking.k8s.io/v1
	node.k8s.io/v1 policy/v1 rbac.authorization.k8s.io/v1 scheduling.k8s.io/v1 storage.k8s.io/v1`)

// renderer runs in the child process.
type renderer struct{ Release }

// render lets a chart ask for the time, as Cilium's does to check a duration, so long as no object depends on it.
func render(release Release) result {
	r, readsTime := renderer{release}, false
	objects, err := r.objects(func() time.Time {
		readsTime = true
		return time.Date(2001, 1, 1, 1, 1, 1, 0, time.UTC)
	})
	if err != nil || !readsTime {
		return result{objects, diag.From(err)}
	}
	later, err := r.objects(func() time.Time { return time.Date(2222, 2, 2, 14, 2, 2, 0, time.UTC) })
	for i, object := range slices.Concat(objects, later[min(len(objects), len(later)):]) {
		if same := i < len(objects) && i < len(later) && bytes.Equal(object.Data, later[i].Data); !same && err == nil {
			err = diag.Problem{Position: diag.Position{File: object.Name}, Message: "calls now, which gives the time, so renders would differ", Fix: fixTime}
		}
	}
	return result{objects, diag.From(err)}
}

func (r renderer) objects(now func() time.Time) ([]File, error) {
	c, err := r.load()
	if err != nil {
		return nil, r.problem(err.Error(), "name a complete chart, such as one from `calico-gitops vendor-chart`")
	}
	values, err := r.valuesFor(c)
	if err != nil {
		return nil, err
	}
	var refused diag.Problem
	texts, err := engine.Engine{CustomTemplateFuncs: functionsFor(c.Name(), now, &refused)}.RenderWithContext(context.Background(), c, values)
	if err != nil {
		return nil, r.templateProblem(err, refused)
	}
	maps.DeleteFunc(texts, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	for _, crd := range c.CRDObjects() {
		texts[crd.Filename] = string(crd.File.Data)
	}
	return r.split(texts)
}

func (r renderer) load() (c *chart.Chart, err error) {
	var files []*archive.BufferedFile
	for _, file := range r.Chart.Files {
		files = append(files, &archive.BufferedFile{Name: file.Name, Data: bytes.TrimPrefix(file.Data, []byte("\uFEFF"))})
	}
	if r.Chart.Archive != nil {
		if files, err = archive.LoadArchiveFiles(bytes.NewReader(r.Chart.Archive)); err != nil {
			return nil, fmt.Errorf("is not a chart's archive: %w", err)
		}
	}
	for _, file := range files {
		// A checkout on Windows must render as the commit does.
		if strings.Contains("/"+file.Name, "/templates/") {
			file.Data = bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n"))
		}
	}
	if c, err = loader.LoadFiles(files); err != nil {
		return nil, err
	}
	return c, checkDependencies(c)
}

func checkDependencies(c *chart.Chart) error {
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return fmt.Errorf("%s depends on %s, which is not in its charts/, and nothing is fetched", c.Name(), diag.Quote(wanted.Name))
		}
	}
	for _, sub := range c.Dependencies() {
		if err := checkDependencies(sub); err != nil {
			return err
		}
	}
	return nil
}

func (r renderer) valuesFor(c *chart.Chart) (common.Values, error) {
	given := common.Values{}
	for _, file := range r.Values {
		text, err := yamlfile.Text(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		values, err := loader.LoadValues(bytes.NewReader(text))
		if err != nil {
			// Our own reader knows the line.
			_, syntaxErr := yamlfile.Parse(file.Name, text)
			return nil, cmp.Or[error](syntaxErr, diag.Problem{Position: diag.Position{File: file.Name}, Message: "is not a map of values", Fix: "write it as the chart's values.yaml is"})
		}
		given = loader.MergeMaps(given, values)
	}
	capabilities, err := r.capabilitiesFor(c)
	if err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: cmp.Or(r.Name, c.Name()), Namespace: r.Namespace, Revision: 1, IsInstall: true}
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, r.problem(err.Error(), "correct the chart's dependencies")
	}
	const skipSchemas = true
	all, err := commonutil.ToRenderValuesWithSchemaValidation(c, given, options, capabilities, skipSchemas)
	if err != nil {
		return nil, r.problem(err.Error(), "correct the values")
	}
	effective, _ := all["Values"].(common.Values)
	return all, r.checkSchemas(c, effective, "").Err()
}

var minorOnly = regexp.MustCompile(`^v?1\.\d+$`)

func (r renderer) capabilitiesFor(c *chart.Chart) (*common.Capabilities, error) {
	const fix = "correct spec.cluster.kubernetesVersion, or use another version of the chart"
	version, err := common.ParseKubeVersion(minorOnly.ReplaceAllString(r.KubernetesVersion, "$0.0"))
	if err != nil {
		return nil, r.problem(err.Error(), fix)
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, r.problem(fmt.Sprintf("needs Kubernetes %s, not %s", wanted, version), fix)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, slices.Concat(stableAPIs, r.APIVersions)
	return capabilities, nil
}

// split reads each document as Kubernetes does.
func (r renderer) split(texts map[string]string) (objects []File, err error) {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(texts[name])))
		for {
			document, err := documents.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				document, err = yaml.YAMLToJSON(document)
			}
			if err != nil {
				return nil, diag.Problem{Position: diag.Position{File: r.inRepository(name)}, Message: "gives no valid YAML: " + brief(err.Error()), Fix: fixTemplate}
			}
			if size += len(document); size > maxOutputBytes {
				return nil, r.problem(fmt.Sprintf("gives more than %d MiB of objects", maxOutputBytes>>20), "use a smaller chart")
			}
			if string(document) != "null" {
				objects = append(objects, File{r.inRepository(name), document})
			}
		}
	}
	return objects, nil
}

const fixTemplate = "correct the values that it reads, or the template"

// inRepository replaces the chart's name, with which Helm begins a file's.
func (r renderer) inRepository(name string) string {
	_, inChart, _ := strings.Cut(name, "/")
	return path.Join(r.Chart.Path, inChart)
}

func (r renderer) problem(message, fix string) diag.Problem {
	return diag.Problem{Position: diag.Position{File: r.Chart.Path}, Message: brief(message), Fix: fix}
}

var templatePosition = regexp.MustCompile(`([^\s(]+/templates/[^\s:]+):(\d+)(:\d+)?\)?:?`)

// templateProblem blames the innermost template that an error names.
func (r renderer) templateProblem(err error, refused diag.Problem) diag.Problem {
	text := err.Error()
	problem := cmp.Or(refused, r.problem(text, fixTemplate))
	problem.File = r.Chart.Path
	if found := templatePosition.FindAllStringSubmatchIndex(text, -1); len(found) > 0 {
		last := found[len(found)-1]
		problem.File = r.inRepository(text[last[2]:last[3]])
		problem.Line, _ = strconv.Atoi(text[last[4]:last[5]])
		problem.Message = cmp.Or(refused.Message, brief(text[last[1]:]))
	}
	return problem
}

func brief(text string) string {
	return diag.Truncate(diag.OneLine(strings.Join(strings.Fields(text), " ")), 400)
}
