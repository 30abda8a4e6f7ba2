// Package yamlfile parses YAML that users wrote, within limits on the memory it takes.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Limits on one file.
const (
	// MaxDepth is how deeply maps and lists may nest.
	MaxDepth = 100
	// MaxEntries bounds lines, commas and brackets together, and so the parser's memory.
	MaxEntries = 250_000
	// MaxAliasValues is how many values aliases may expand to.
	MaxAliasValues = 100_000
	// MaxAliasBytes is how much text aliases may expand to.
	MaxAliasBytes = 8 << 20
)

// Parse returns the root node (a map, list or scalar) of each document that is
// not empty. Aliases and merge keys are expanded, and a duplicate key is an
// error. The error is a diag.List.
func Parse(file string, data []byte) ([]*yaml.Node, error) {
	return parse(expander{file: file}, data)
}

// ParseLenient is Parse for other tools' files: of duplicate keys the last one wins.
func ParseLenient(file string, data []byte) ([]*yaml.Node, error) {
	return parse(expander{file: file, lastKeyWins: true}, data)
}

func parse(e expander, data []byte) ([]*yaml.Node, error) {
	data, err := Text(e.file, data)
	if err != nil {
		return nil, err
	}
	if countEntries(data) > MaxEntries {
		return nil, diag.List{{
			Position: diag.Position{File: e.file},
			Message:  fmt.Sprintf("has more than %d lines and list entries", MaxEntries), Fix: "split the file",
		}}
	}
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); !e.stopped; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, append(e.problems, syntaxProblem(e.file, data, err)).Err()
		}
		if len(document.Content) == 1 && !IsNull(document.Content[0]) {
			roots = append(roots, e.expand(document.Content[0], 1))
		}
	}
	if len(e.problems) > 0 {
		return nil, e.problems.Err()
	}
	return roots, nil
}

// IsNull reports whether node is null, however it is spelt.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// Lookup returns the key and the value of a map's entry, or nils. The node may be nil.
func Lookup(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node != nil && node.Kind == yaml.MappingNode {
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == name {
				return node.Content[i], node.Content[i+1]
			}
		}
	}
	return nil, nil
}

// countEntries counts the marks that can start a value, before any is allocated.
func countEntries(data []byte) int {
	count := 0
	for _, mark := range []string{"\n", ",", "[", "{", "\u0085", "\u2028", "\u2029"} {
		count += bytes.Count(data, []byte(mark))
	}
	// Blocks also nest within a line, as in "- - - a".
	afterIndicator := false
	for i, b := range data {
		if b == ' ' || b == '\t' {
			continue
		}
		spaceFollows := i+1 < len(data) && (data[i+1] == ' ' || data[i+1] == '\t')
		isMark := b == '-' || b == '?' || b == ':'
		indicator := isMark && spaceFollows
		if indicator && afterIndicator {
			count++
		}
		afterIndicator = indicator
	}
	return count
}

var errorLine = regexp.MustCompile(`^line (\d+): `)

// syntaxCauses are common mistakes that the parser's own message does not name. Each
// applies when the message contains its symptom.
var syntaxCauses = []struct {
	pattern             *regexp.Regexp
	symptom, cause, fix string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "", "an unresolved merge conflict", "keep one side of it"},
	{regexp.MustCompile("(?m)^```"), "", "a Markdown code fence", "delete that line"},
	{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), "character", "a tab in the indentation", "indent with spaces"},
	{regexp.MustCompile(`(?m)^ *(-|[\w.-]+:)?\x{a0}`), "", "a no-break space", "type an ordinary space"},
}

// maxSearched bounds the files that firstLineWith parses again and again.
const maxSearched = 256 << 10

// firstLineWith returns the least number of lines from which the parser fails with that error.
func firstLineWith(data []byte, failure error) int {
	lines := bytes.SplitAfter(data, []byte("\n"))
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:last+1], nil)))
		var err error
		for err == nil {
			err = decoder.Decode(new(yaml.Node))
		}
		return err.Error() == failure.Error()
	})
}

func syntaxProblem(file string, data []byte, err error) diag.Problem {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if match := errorLine.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	fix := "check the indentation, quotes and brackets from here on"
	// For these the parser gives the start of the enclosing block, which may be far above.
	if (message == "did not find expected key" || message == "did not find expected '-' indicator") && len(data) <= maxSearched {
		line, fix = firstLineWith(data, err), "check the indentation and quotes of this line and the one before"
	}
	for _, known := range syntaxCauses {
		if at := known.pattern.FindIndex(data); at != nil && strings.Contains(message, known.symptom) {
			line, message, fix = lineAt(data, at[0]), known.cause, known.fix
			break
		}
	}
	return diag.Problem{Position: diag.Position{File: file, Line: line}, Message: "invalid YAML: " + diag.Truncate(message, 200), Fix: fix}
}
