package manifest_test

import (
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Whatever text an object holds, kubectl reads it back from our YAML.
func FuzzYAML(f *testing.F) {
	for _, text := range []string{
		"", "on", "No", "y", "~", "null", "010", "1e3", "0x1f", "1_000", "12:30", "2026-01-01", ".inf", "<<", "=", "---", "a: b", "# a", "- a",
		"\n", "\na", " a\nb", "\ta\nb", "a\n\n", "a \nb\n", "a\r\nb", "a\n---\nb\n", "\u2028a\nb", "a\u0085b\n", "\x00", "\x1b[0m", "\ufeffa",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("JSON cannot hold it")
		}
		object, err := manifest.FromUnstructured(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "A", "metadata": map[string]any{"name": "a"},
			"data": map[string]any{text: text}, "list": []any{text, []any{text}, int64(4200000001), 0.5},
		}})
		if err != nil {
			t.Fatal(err)
		}
		data, err := yaml.YAMLToJSON(object.YAML())
		if err != nil {
			t.Fatalf("%v in\n%s", err, object.YAML())
		}
		if again, err := manifest.FromJSON(data); err != nil || again.Hash != object.Hash {
			t.Errorf("%s came back as %s (%v)", object.JSON, data, err)
		}
	})
}
