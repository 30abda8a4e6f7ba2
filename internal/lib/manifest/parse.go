package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ValueOf returns what a node from yamlfile.Parse means as JSON. As in
// Kubernetes, keys and dates are text.
func ValueOf(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			value, err := ValueOf(node.Content[i+1])
			if err != nil {
				return nil, err
			}
			fields[node.Content[i].Value] = value
		}
		return fields, nil
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = ValueOf(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	switch node.ShortTag() {
	case "!!int", "!!float", "!!bool", "!!null":
		var value any
		err := node.Decode(&value)
		return value, err
	}
	return node.Value, nil
}

// FromNode returns a document from yamlfile.Parse as an Object.
func FromNode(node *yaml.Node) (Object, error) {
	value, err := ValueOf(node)
	if err != nil {
		return Object{}, err
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return Object{}, errors.New("the document is not a Kubernetes object")
	}
	u := &unstructured.Unstructured{Object: fields}
	if strings.Count(u.GetAPIVersion(), "/") > 1 {
		return Object{}, errors.New("apiVersion is not of the form group/version")
	}
	return FromUnstructured(u)
}

var wrongType = regexp.MustCompile(`^json: cannot unmarshal (.+?) into Go (?:struct field [^. ]*\.(\S*)|value) of type (.+)$`)

// TypeError rewords an error from decoding JSON into a struct, without Go's terms.
func TypeError(err error) error {
	parts := wrongType.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	want := "a map"
	switch goType := parts[3]; {
	case goType == "bool":
		want = "true or false"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "uint"):
		want = "a whole number"
	case strings.HasPrefix(goType, "[]"):
		want = "a list"
	case goType == "string":
		want = "text (quote it)"
	case !strings.HasPrefix(goType, "map"):
		want = "a value of type " + goType[strings.LastIndex(goType, ".")+1:]
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s needs %s, not this %s", parts[2], want, parts[1])))
}
