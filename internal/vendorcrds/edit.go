package vendorcrds

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/diag"
	"github.com/calico-gitops/calico-gitops/internal/yamlfile"
)

const bom = "\ufeff"

var (
	plainPath = regexp.MustCompile(`^(\.\./|\./)*[A-Za-z][\w./-]*$`)
	// crdsEntry matches a key and its value up to a comment or, in flow style, the next entry.
	crdsEntry = regexp.MustCompile(`^["']?crds["']?[ \t]*:([ \t]*("[^"]*"|'[^']*'|[^\s#,}][^\s,}]*))?`)
)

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
	if _, kind := yamlfile.Lookup(docs[0], "kind"); kind != nil && !strings.EqualFold(kind.Value, "NetworkConfig") {
		byHand.Message = "cannot be set in a Gardener " + diag.Truncate(kind.Value, 20)
		byHand.Fix = "rename the file and extend it from a native one, or convert it with import gardener"
		return nil, byHand
	}
	text, hasBOM := bytes.CutPrefix(data, []byte(bom))
	edited := []byte(edit(strings.SplitAfter(string(text), "\n"), docs[0], dir))
	if !onlySets(docs[0], edited, dir) {
		return nil, byHand
	}
	if hasBOM {
		edited = slices.Concat([]byte(bom), edited)
	}
	return edited, nil
}

// edit is a best effort, which onlySets then proves.
func edit(lines []string, root *yaml.Node, dir string) string {
	specKey, spec := yamlfile.Lookup(root, "spec")
	if spec == nil || len(spec.Content) == 0 || spec.Content[len(spec.Content)-2].Line > len(lines) {
		return ""
	}
	entry := "crds: " + dir
	if spec.Style&yaml.FlowStyle != 0 {
		entry = `"crds": ` + strconv.Quote(dir)
	} else if !plainPath.MatchString(dir) {
		entry = "crds: " + strconv.Quote(dir)
	}
	replace := func(at *yaml.Node, change func(rest string) string) {
		if at.Line <= len(lines) {
			line := []rune(lines[at.Line-1])
			column := min(at.Column-1, len(line))
			lines[at.Line-1] = string(line[:column]) + change(string(line[column:]))
		}
	}
	switch key, _ := yamlfile.Lookup(spec, "crds"); {
	case key != nil:
		replace(key, func(rest string) string { return crdsEntry.ReplaceAllLiteralString(rest, entry) })
	case spec.Style&yaml.FlowStyle != 0:
		replace(spec, func(rest string) string { return strings.Replace(rest, "{", "{"+entry+", ", 1) })
	default:
		after := specKey.Line
		if key, version := yamlfile.Lookup(spec, "version"); key != nil && version.Line == key.Line && key.Line > after {
			after = key.Line
		}
		lines = insert(lines, min(after, len(lines)), strings.Repeat(" ", spec.Content[0].Column-1)+entry)
	}
	return strings.Join(lines, "")
}

// insert adds a line with the file's own line ending, and keeps a last line without one so.
func insert(lines []string, after int, line string) []string {
	ending := "\n"
	if strings.HasSuffix(lines[0], "\r\n") {
		ending = "\r\n"
	}
	if !strings.HasSuffix(lines[after-1], "\n") {
		return append(lines, ending+line)
	}
	return slices.Insert(lines, after, line+ending)
}

// onlySets reports whether edited means what root does, but for spec.crds.
func onlySets(root *yaml.Node, edited []byte, dir string) bool {
	docs, err := yamlfile.Parse("", edited)
	var want, got map[string]any
	if err != nil || len(docs) != 1 || root.Decode(&want) != nil || docs[0].Decode(&got) != nil {
		return false
	}
	spec, ok := want["spec"].(map[string]any)
	if ok {
		spec["crds"] = dir
	}
	return ok && reflect.DeepEqual(want, got)
}
