package controllers

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Controllers")
}

var _ = It("has every reason of Ready in the manual, with the condition that repeats it", func() {
	source, err := os.ReadFile("../api/v1alpha1/conditions.go")
	Expect(err).NotTo(HaveOccurred())
	manual, err := os.ReadFile("../docs/sync.md")
	Expect(err).NotTo(HaveOccurred())
	reasons := regexp.MustCompile(`Reason\w+ += "(\w+)"`).FindAllSubmatch(source, -1)
	Expect(reasons).NotTo(BeEmpty())
	for _, match := range reasons {
		v, also := verdict{reason: string(match[1])}, ""
		switch {
		case v.reason == v1alpha1.ReasonNoDrift, v.reason == v1alpha1.ReasonDriftDetected, v.reason == v1alpha1.ReasonContested:
			continue
		case v.stalled():
			also = "`Stalled` "
		case v.reconciling():
			also = "`Reconciling` "
		}
		Expect(string(manual)).To(MatchRegexp("(?m)^\\|[^|]*`%s`[^|]*\\| %s\\|", v.reason, also))
	}
})

var _ = It("keeps a user's text from steering a terminal, and bounds it", func() {
	Expect(plainText("a\x1b[2J\nb\u202e", 100)).To(Equal(`a\x1b[2J` + "\n" + `b\u202e`))
	Expect(plainText("ééééé", 8)).To(Equal("éé…"))
})
