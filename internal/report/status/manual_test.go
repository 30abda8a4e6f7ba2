package status_test

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

func TestStatus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Status")
}

var _ = It("has every reason of Ready in the manual, with the condition that repeats it", func() {
	source, err := os.ReadFile("../../../api/v1alpha1/conditions.go")
	Expect(err).NotTo(HaveOccurred())
	manual, err := os.ReadFile("../../../docs/sync.md")
	Expect(err).NotTo(HaveOccurred())
	reasons := regexp.MustCompile(`Reason\w+ += "(\w+)"`).FindAllSubmatch(source, -1)
	Expect(reasons).NotTo(BeEmpty())
	for _, match := range reasons {
		v, also := rollout.Condition{Reason: string(match[1])}, ""
		switch {
		case v.Reason == v1alpha1.ReasonNoDrift, v.Reason == v1alpha1.ReasonDriftDetected, v.Reason == v1alpha1.ReasonContested, v.Reason == v1alpha1.ReasonNotCompared:
			continue
		case v.Reason == v1alpha1.ReasonChecksFailing, v.Reason == v1alpha1.ReasonProbesUnavailable, v.Reason == v1alpha1.ReasonNotProbing:
			// Only Connected has these.
			Expect(os.ReadFile("../../../docs/probes.md")).To(ContainSubstring("| `%s` |", v.Reason))
			continue
		case v.Stalled():
			also = "`Stalled` "
		case v.Reconciling():
			also = "`Reconciling` "
		}
		Expect(string(manual)).To(MatchRegexp("(?m)^\\|[^|]*`%s`[^|]*\\| %s\\|", v.Reason, also))
	}
})

var _ = It("keeps a user's text from steering a terminal, and bounds it", func() {
	Expect(status.PlainText("a\x1b[2J\nb\u202e", 100)).To(Equal(`a\x1b[2J` + "\n" + `b\u202e`))
	Expect(status.PlainText("ééééé", 8)).To(Equal("éé…"))
})
