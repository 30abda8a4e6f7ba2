package vendorcrds

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

var (
	plainPath = regexp.MustCompile(`^(\.\./|\./)*[A-Za-z][\w./-]*$`)
	// crdsEntry matches a key and its value up to a comment or, in flow style, the next entry.
	crdsEntry = regexp.MustCompile(`^["']?crds["']?[ \t]*:([ \t]*("[^"]*"|'[^']*'|[^\s#,}][^\s,}]*))?`)
)

const inGardenerFile = "cannot be set in a Gardener file"

// SetCRDs returns a native file with spec.crds set, and every other byte as it was.
func SetCRDs(file string, data []byte, dir string) ([]byte, error) {
	docs, err := yamlfile.Parse(file, data)
	if err != nil {
		return nil, err
	}
	byHand := diag.Problem{Position: diag.Position{File: file}, Field: "spec.crds",
		Message: "cannot be set without rewriting the file", Fix: "set it to " + dir + " by hand, and run this again"}
	if len(docs) != 1 {
		return nil, byHand
	}
	if !netconfig.IsNative(docs[0]) {
		byHand.Message = inGardenerFile
		byHand.Fix = "rename the file and extend it from a native one, or convert it with import gardener"
		return nil, byHand
	}
	edited := yamlfile.Edit(data, func(text string) string { return withCRDs(yamlfile.SourceOf(text), docs[0], dir) })
	if !onlySets(docs[0], edited, dir) {
		return nil, byHand
	}
	return edited, nil
}

// withCRDs is a best effort, which onlySets then proves.
func withCRDs(source yamlfile.Source, root *yaml.Node, dir string) string {
	specKey, spec := yamlfile.Lookup(root, "spec")
	if spec == nil || len(spec.Content) == 0 {
		return source.Text
	}
	entry := "crds: " + dir
	if yamlfile.IsFlow(spec) {
		entry = `"crds": ` + strconv.Quote(dir)
	} else if !plainPath.MatchString(dir) {
		entry = "crds: " + strconv.Quote(dir)
	}
	if key, _ := yamlfile.Lookup(spec, "crds"); key != nil {
		at := source.Start(key)
		return source.Splice(at, at+len(crdsEntry.FindString(source.Text[at:])), entry)
	}
	if yamlfile.IsFlow(spec) {
		at := source.Start(spec)
		return source.Text[:at] + strings.Replace(source.Text[at:], "{", "{"+entry+", ", 1)
	}
	after := specKey.Line
	if key, version := yamlfile.Lookup(spec, "version"); key != nil && version.Line == key.Line {
		after = max(after, key.Line)
	}
	return source.InsertAfter(after, strings.Repeat(" ", spec.Content[0].Column-1)+entry)
}

// onlySets reports whether edited means what root does, but for spec.crds.
func onlySets(root *yaml.Node, edited []byte, dir string) bool {
	docs, err := yamlfile.Parse("", edited)
	if err != nil || len(docs) != 1 {
		return false
	}
	var want, got map[string]any
	if root.Decode(&want) != nil || docs[0].Decode(&got) != nil {
		return false
	}
	spec, ok := want["spec"].(map[string]any)
	if ok {
		spec["crds"] = dir
	}
	return ok && reflect.DeepEqual(want, got)
}
