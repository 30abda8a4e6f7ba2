package drift_test

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
)

func TestDrift(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Drift")
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func edit(object, found string, corrected bool) []drift.Finding {
	record := v1alpha1.DriftRecord{Object: object, Fields: []v1alpha1.DriftField{{Path: "spec.x", Found: found}}}
	return []drift.Finding{{Record: record, Corrected: corrected}}
}

var _ = Describe("The log", func() {
	It("keeps one open record for an object, from when it was first seen", func() {
		log, news := drift.Log{}.Add(edit("a", "1", false), start)
		Expect(news).To(HaveLen(1))
		log, news = log.Add(edit("a", "1", false), start.Add(time.Minute))
		Expect(news).To(BeEmpty())
		log, news = log.Add(edit("a", "2", false), start.Add(time.Hour))
		Expect(news).To(HaveLen(1))
		Expect(log).To(HaveExactElements(And(HaveField("DetectedAt.Time", BeTemporally("==", start)), HaveField("Fields", news[0].Record.Fields))))
		Expect(log.CloseExcept([]string{"a"}, start)).To(Equal(log))
		Expect(log.CloseExcept(nil, start)).To(HaveExactElements(HaveField("CorrectedAt", Not(BeNil()))))
	})

	It("has one piece of news for drift that was found, and then corrected, since the last report", func() {
		_, news := drift.Log{}.Add(append(edit("a", "1", false), edit("a", "1", true)...), start)
		Expect(news).To(HaveExactElements(HaveField("Corrected", true)))
	})

	It("is bounded, newest first, and drops corrected records before open ones", func() {
		log, _ := drift.Log{}.Add(edit("open", "1", false), start)
		for i := range 50 {
			log, _ = log.Add(edit(strconv.Itoa(i), "1", true), start)
		}
		Expect(log).To(HaveLen(20))
		Expect(log[0].Object).To(Equal("49"))
		Expect(log[19]).To(And(HaveField("Object", "open"), HaveField("CorrectedAt", BeNil())))
	})
})

var _ = Describe("A fight", func() {
	It("is not a person who edits now and then", func() {
		var fight drift.Fight
		for i := range 100 {
			now := start.Add(time.Duration(i) * 11 * time.Second)
			Expect(fight.Wait(now)).To(BeZero())
			fight = fight.Repaired(now)
		}
	})

	It("slows repairs down to one in five minutes, and is forgotten once it ends", func() {
		var fight drift.Fight
		var waits []int
		now := start
		for range 14 {
			wait := fight.Wait(now)
			waits, now = append(waits, int(wait.Seconds())), now.Add(wait)
			fight = fight.Repaired(now)
		}
		Expect(waits).To(Equal([]int{0, 0, 0, 0, 0, 5, 10, 20, 40, 80, 160, 300, 300, 300}))
		now = now.Add(11 * time.Minute)
		Expect(fight.Repaired(now).Wait(now)).To(BeZero())
	})
})
