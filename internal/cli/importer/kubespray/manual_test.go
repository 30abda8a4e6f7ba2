package kubespray

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

var code = regexp.MustCompile("`([^`]+)`")

func codeIn(cell string) []string {
	var words []string
	for _, match := range code.FindAllStringSubmatch(cell, -1) {
		words = append(words, match[1])
	}
	return words
}

func isField(path string) bool {
	t := reflect.TypeFor[v1alpha1.NetworkConfigSpec]()
	for name := range strings.SplitSeq(strings.ReplaceAll(path, "[]", ""), ".") {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		fields := reflect.VisibleFields(t)
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.Split(f.Tag.Get("json"), ",")[0] == name })
		if i < 0 {
			return false
		}
		t = fields[i].Type
	}
	return true
}

var _ = It("has a row in the manual for every variable, with a real field or the reason for none", func() {
	text, err := os.ReadFile("../../../../docs/kubespray.md")
	Expect(err).NotTo(HaveOccurred())
	_, tables, _ := strings.Cut(string(text), "## Variables")
	var documented []string
	for line := range strings.Lines(tables) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells := strings.Split(line, "|")
		documented = append(documented, codeIn(cells[1])...)
		if !strings.HasPrefix(cells[3], " None") {
			Expect(codeIn(cells[3])).To(ContainElement(Satisfy(isField)), line)
		}
	}
	Expect(documented).To(ContainElements(slices.Collect(maps.Keys(defaults))))
	Expect(documented).To(ContainElements(slices.Collect(maps.Keys(withoutField))))
})
