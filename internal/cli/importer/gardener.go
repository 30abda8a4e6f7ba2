package importer

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Gardener imports a file that holds a Shoot or a Network. What Gardener
// ignores or overrides in it becomes the notes.
func Gardener(path string) (*Result, error) {
	data, err := localfile.Read(path)
	if err != nil {
		return nil, err
	}
	docs, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	const fix = "name a Gardener Shoot or Network"
	if len(docs) == 0 {
		return nil, diag.Problem{Position: diag.Position{File: path}, Message: "is empty", Fix: fix}
	}
	if len(docs) > 1 {
		return nil, diag.Problem{
			Position: diag.Position{File: path, Line: docs[1].Line},
			Message:  "holds a second YAML document",
			Fix:      "keep only the Shoot or the Network",
		}
	}
	if doc := docs[0]; !netconfig.IsGardener(doc) {
		if key, version := yamlfile.Lookup(doc, "apiVersion"); key != nil && strings.HasPrefix(version.Value, "calico-gitops.io/") {
			return nil, diag.Problem{Position: diag.Position{File: path, Line: key.Line}, Field: "apiVersion",
				Message: "is that of a native file already", Fix: fix}
		}
		return nil, diag.Problem{Position: diag.Position{File: path, Line: doc.Line}, Message: "is not one Gardener Shoot or Network",
			Fix: "name a file as `kubectl get shoot NAME -o yaml` prints it"}
	}
	config, err := netconfig.Load(netconfig.SingleFileTree(data), ".")
	if err != nil {
		return nil, inFile(path, diag.From(err))
	}
	return finish(config.Spec, inFile(path, config.Warnings), nil)
}

// inFile gives the user's file its own name back.
func inFile(path string, problems diag.List) diag.List {
	problems = slices.Clone(problems)
	for i, p := range problems {
		problems[i].File, problems[i].Message = path, strings.ReplaceAll(p.Message, netconfig.FileName+":", path+":")
	}
	return problems
}
