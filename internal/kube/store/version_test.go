package store

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The specs that need an API server are in test/store.
func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Store")
}

var _ = Describe("A cache that shows another head than ours", func() {
	at := func(resourceVersion string) version { return version{uid: "uid", resourceVersion: resourceVersion} }
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var superseded supersededVersions

	BeforeEach(func() {
		superseded = nil
		for _, v := range []version{{}, at("90"), at("7")} {
			superseded.add(v, now)
		}
	})

	It("is late while it goes through the versions that we replaced, whatever their numbers", func() {
		Expect([]bool{superseded.explains(at("90"), now), superseded.explains(at("7"), now)}).To(HaveEach(true))
	})

	It("is not late when it goes back to a version that it had passed", func() {
		superseded.explains(at("7"), now)
		Expect(superseded.explains(at("90"), now)).To(BeFalse())
	})

	DescribeTable("is not taken to be late",
		func(cached version, after time.Duration) {
			Expect(superseded.explains(cached, now.Add(after))).To(BeFalse())
		},
		Entry("with a lower version that was never ours", at("6"), time.Duration(0)),
		Entry("with our version's number and other content", version{uid: "uid", resourceVersion: "7", content: digest{1}}, time.Duration(0)),
		Entry("with no head", version{}, time.Duration(0)),
		Entry("for ever", at("7"), maxCacheLag+time.Second),
	)
})
