package scaffold

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestScaffold(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scaffold")
}

var _ = DescribeTable("CI installs a version that go install can find", func(build, want string) {
	Expect(installable(build)).To(Equal(want))
},
	Entry("a release", "v1.2.3", "v1.2.3"),
	Entry("a commit", "v0.0.0-20260101000000-0123456789ab", "v0.0.0-20260101000000-0123456789ab"),
	Entry("a work tree with changes", "v1.2.3+dirty", "latest"),
	Entry("no version", "dev", "latest"),
)
