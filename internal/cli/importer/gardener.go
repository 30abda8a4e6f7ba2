package importer

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// gardenerFile stands for the user's file, which a native one extends to give it pod ranges.
const gardenerFile = "gardener.yaml"

// Gardener imports the Shoot or the Network in a file. What Gardener ignores or overrides
// in it becomes the notes. podCIDRs, one for each family, are for a file that has none.
func Gardener(path string, podCIDRs ...string) (*Result, error) {
	data, err := localfile.Read(path)
	if err != nil {
		return nil, err
	}
	if data, err = gardenerDocument(path, data); err != nil {
		return nil, err
	}
	native, err := withPodRanges(podCIDRs)
	if err != nil {
		return nil, err
	}
	config, err := netconfig.Load(repo.FS(fstest.MapFS{netconfig.FileName: {Data: native}, gardenerFile: {Data: data}}), ".")
	if err != nil {
		return nil, inFile(path, diag.From(err))
	}
	return finish(config.Spec, inFile(path, config.Warnings), nil)
}

// gardenerDocument returns the file without its other documents, and with its line numbers as they were.
func gardenerDocument(path string, data []byte) ([]byte, error) {
	docs, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	const fix = "name a Gardener Shoot or Network"
	at := func(node *yaml.Node) diag.Position { return diag.Position{File: path, Line: node.Line} }
	if len(docs) == 0 {
		return nil, diag.Problem{Position: diag.Position{File: path}, Message: "is empty", Fix: fix}
	}
	i := slices.IndexFunc(docs, netconfig.IsGardener)
	if i < 0 {
		if key, version := yamlfile.Lookup(docs[0], "apiVersion"); key != nil && strings.HasPrefix(version.Value, "calico-gitops.io/") {
			return nil, diag.Problem{Position: at(key), Field: "apiVersion", Message: "is that of a native file already", Fix: fix}
		}
		return nil, diag.Problem{Position: at(docs[0]), Message: "is not one Gardener Shoot or Network",
			Fix: "name a file as `kubectl get shoot NAME -o yaml` prints it"}
	}
	later := docs[i+1:]
	if second := slices.IndexFunc(later, netconfig.IsGardener); second >= 0 {
		return nil, diag.Problem{Position: at(later[second]), Message: "holds a second Shoot or Network", Fix: "keep only one of them"}
	}
	text, err := yamlfile.Text(path, data)
	lines := slices.Collect(bytes.Lines(text))
	if len(later) > 0 {
		lines = lines[:min(later[0].Line-1, len(lines))]
	}
	for n := 0; i > 0 && n < min(docs[i].Line-1, len(lines)); n++ {
		lines[n] = []byte("\n")
	}
	return bytes.Join(lines, nil), err
}

func withPodRanges(cidrs []string) ([]byte, error) {
	type pool struct {
		Name string `json:"name"`
		CIDR string `json:"cidr"`
	}
	var file struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Spec       struct {
			Extends []string `json:"extends"`
			IPPools []pool   `json:"ipPools,omitempty"`
		} `json:"spec"`
	}
	file.APIVersion, file.Kind, file.Spec.Extends = v1alpha1.GroupVersion.String(), "NetworkConfig", []string{gardenerFile}
	for _, cidr := range cidrs {
		name := calico.DefaultPoolName(calico.IsIPv6(cidr))
		if slices.ContainsFunc(file.Spec.IPPools, func(p pool) bool { return p.Name == name }) {
			return nil, diag.Problem{Field: podCIDRFlag, Message: "takes one range of each IP family", Fix: "add further pools to the file"}
		}
		file.Spec.IPPools = append(file.Spec.IPPools, pool{name, cidr})
	}
	return json.Marshal(file)
}

const podCIDRFlag = "--pod-cidr"

// inFile gives the user's file its own name back, and the flag what comes from it.
func inFile(path string, problems diag.List) diag.List {
	problems = slices.Clone(problems)
	names := strings.NewReplacer(gardenerFile+":", path+":", netconfig.FileName+":1", podCIDRFlag)
	for i := range problems {
		p := &problems[i]
		if p.File == netconfig.FileName {
			p.Position, p.Field = diag.Position{}, podCIDRFlag
		} else {
			p.File = path
		}
		p.Message = names.Replace(p.Message)
		if strings.HasPrefix(p.Message, netconfig.MissingPodRange) {
			p.Fix = "pass " + podCIDRFlag + ", with the range that the cluster's pods have"
		}
	}
	return problems
}
