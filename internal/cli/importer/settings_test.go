package importer

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestImporter(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "importer")
}

var _ = DescribeTable("of several patch releases, an import takes",
	func(version, want string) {
		Expect(nearestRelease(version, []string{"v3.31.7", "v3.31.9", "v3.32.1", "v3.32.4"})).To(Equal(want))
	},
	Entry("the exact one, though a later one is supported", "v3.31.7", "v3.31.7"),
	Entry("the exact one of a later minor version", "v3.32.1", "v3.32.1"),
	Entry("the last of the same minor version for one that is not supported", "v3.31.2", "v3.31.9"),
	Entry("the oldest for an older minor version", "v3.29.1", "v3.31.7"),
)
