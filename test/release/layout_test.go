package release_test

import (
	"path"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("docs/architecture.md names every package of the product, in its group's row", func() {
	manual := string(read(root, "docs/architecture.md"))
	for _, pkg := range strings.Fields(run(root, "go", "list", "./api/...", "./cmd/...", "./controllers/...", "./internal/...", "./render/...")) {
		parts := strings.Split(strings.TrimPrefix(pkg, released.Path+"/"), "/")
		depth := 1
		if parts[0] == "internal" {
			depth = 2
		}
		row := regexp.MustCompile("(?m)^\\| `" + path.Join(parts[:depth]...) + "` \\|.*$").FindString(manual)
		Expect(row).NotTo(BeEmpty(), "%s is in no group", pkg)
		if len(parts) > depth {
			Expect(row).To(ContainSubstring("`" + path.Join(parts[depth:]...) + "`"))
		}
	}
})
