package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// encoded holds YAML by object hash: a fleet's clusters share most of their objects.
var encoded = memo.New(4<<20, func(text []byte) int { return len(text) })

// YAML returns the object as one document, which the caller must not change.
func (o Object) YAML() []byte {
	text, ok := encoded.Get(o.Hash)
	if !ok {
		text = EncodeYAML(o.Unstructured().Object)
		encoded.Put(o.Hash, text)
	}
	return text
}

// YAML returns the objects as one stream of documents.
func (s Set) YAML() []byte {
	documents := make([][]byte, len(s))
	for i, o := range s {
		documents[i] = o.YAML()
	}
	return bytes.Join(documents, []byte("---\n"))
}

// EncodeYAML writes decoded JSON, or a parsed node, in kubectl's layout.
func EncodeYAML(value any) []byte {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(quoteAmbiguous(value)); err != nil {
		panic(fmt.Sprintf("encode a JSON value as YAML: %v", err))
	}
	return text.Bytes()
}

// quoted is a string that is written in double quotes.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// quoteAmbiguous marks the strings that the encoder would not read back as they
// were: a block that starts with white space, and the merge key.
func quoteAmbiguous(value any) any {
	switch value := value.(type) {
	case string:
		if value == "<<" || strings.TrimSpace(value) != strings.TrimSuffix(value, "\n") || value == "\n" {
			return quoted(value)
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = quoteAmbiguous(item)
		}
		return items
	case map[string]any:
		fields := make(map[any]any, len(value))
		for key, field := range value {
			fields[quoteAmbiguous(key)] = quoteAmbiguous(field)
		}
		return fields
	}
	return value
}
