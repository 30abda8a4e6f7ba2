package window_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

func TestWindow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Window")
}

type list = []v1alpha1.Window

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	Expect(err).NotTo(HaveOccurred())
	return t
}

var fridayNight = list{{Days: []string{"Fri"}, Start: "22:00", End: "02:00"}}

// 2026-03-06 is a Friday. Berlin's clocks go forward on 2026-03-29.
var _ = DescribeTable("The next opening",
	func(spec v1alpha1.Windows, now, want string) {
		schedule, err := window.Parse(&spec)
		Expect(err).NotTo(HaveOccurred())
		opens, ever := schedule.NextOpen(at(now))
		if Expect(ever).To(Equal(want != "never")); ever {
			Expect(opens).To(BeTemporally("==", at(want)))
		}
	},
	Entry("is now without windows", v1alpha1.Windows{}, "2026-03-06T12:00:00Z", "2026-03-06T12:00:00Z"),
	Entry("is the start of an allow window", v1alpha1.Windows{Allow: fridayNight}, "2026-03-06T12:00:00Z", "2026-03-06T22:00:00Z"),
	Entry("is now past midnight", v1alpha1.Windows{Allow: fridayNight}, "2026-03-07T01:59:00Z", "2026-03-07T01:59:00Z"),
	Entry("is next week at the window's end", v1alpha1.Windows{Allow: fridayNight}, "2026-03-07T02:00:00Z", "2026-03-13T22:00:00Z"),
	Entry("follows the zone through a change of clocks", v1alpha1.Windows{TimeZone: "Europe/Berlin", Allow: fridayNight}, "2026-03-28T12:00:00Z", "2026-04-03T20:00:00Z"),
	Entry("lies past a long freeze", v1alpha1.Windows{Allow: fridayNight, Deny: list{{Start: "2026-03-01T00:00", End: "2026-06-01T00:00"}}}, "2026-03-06T23:00:00Z", "2026-06-05T22:00:00Z"),
	Entry("is the end of a whole denied day", v1alpha1.Windows{Deny: list{{Days: []string{"Fri"}, Start: "00:00", End: "24:00"}}}, "2026-03-06T12:00:00Z", "2026-03-07T00:00:00Z"),
	Entry("never comes where deny covers allow", v1alpha1.Windows{Allow: fridayNight, Deny: fridayNight}, "2026-03-06T12:00:00Z", "never"),
	Entry("never comes after the only window", v1alpha1.Windows{Allow: list{{Start: "2026-01-01T00:00", End: "2026-01-02T00:00"}}}, "2026-03-06T12:00:00Z", "never"),
)

var _ = DescribeTable("A window that cannot be read",
	func(spec v1alpha1.Windows, want string) {
		Expect(window.Parse(&spec)).Error().To(MatchError(ContainSubstring(want)))
	},
	Entry("an unknown zone", v1alpha1.Windows{TimeZone: "CEST"}, "IANA name"),
	Entry("the machine's own zone", v1alpha1.Windows{TimeZone: "Local"}, "IANA name"),
	Entry("an hour that does not exist", v1alpha1.Windows{Allow: list{{Start: "25:00", End: "02:00"}}}, "allow[0]: cannot read"),
	Entry("two forms", v1alpha1.Windows{Deny: list{{Start: "22:00", End: "2026-01-01T00:00"}}}, "deny[0]: cannot read"),
	Entry("dates in reverse", v1alpha1.Windows{Deny: list{{Start: "2026-02-01T00:00", End: "2026-01-01T00:00"}}}, "ends before it starts"),
	Entry("dates with days", v1alpha1.Windows{Deny: list{{Days: []string{"Mon"}, Start: "2026-01-01T00:00", End: "2026-02-01T00:00"}}}, "remove days"),
)

var _ = It("finds the same opening from every hour before it", func() {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() v1alpha1.Window {
		return v1alpha1.Window{
			Days:  []string{time.Weekday(r.IntN(7)).String()[:3]},
			Start: fmt.Sprintf("%02d:00", r.IntN(24)), End: fmt.Sprintf("%02d:00", r.IntN(24)),
		}
	}
	for range 50 {
		schedule, err := window.Parse(&v1alpha1.Windows{TimeZone: "Europe/Berlin", Allow: list{random(), random()}, Deny: list{random(), random()}})
		Expect(err).NotTo(HaveOccurred())
		now := at("2026-03-24T00:00:00Z").Add(time.Duration(r.IntN(200)) * time.Hour)
		opens, ever := schedule.NextOpen(now)
		for t := now; ever && !t.After(opens); t = t.Add(time.Hour) {
			again, _ := schedule.NextOpen(t)
			Expect(again).To(BeTemporally("==", opens))
		}
	}
})

func FuzzParse(f *testing.F) {
	f.Add("Europe/Berlin", "22:00", "02:00")
	f.Add("UTC", "2026-12-24T00:00", "2027-01-02T00:00")
	f.Fuzz(func(t *testing.T, zone, start, end string) {
		schedule, err := window.Parse(&v1alpha1.Windows{TimeZone: zone, Deny: list{{Start: start, End: end}}})
		if err != nil {
			return
		}
		now := time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)
		if opens, ever := schedule.NextOpen(now); ever && opens.Before(now) {
			t.Errorf("opens in the past, at %s", opens)
		}
	})
}
