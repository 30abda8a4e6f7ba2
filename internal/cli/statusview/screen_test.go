package statusview_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/statusview"
)

func TestStatusView(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Status view")
}

var now = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func load(name string) *v1alpha1.NetworkSync {
	GinkgoHelper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	Expect(err).NotTo(HaveOccurred())
	sync := &v1alpha1.NetworkSync{}
	Expect(yaml.UnmarshalStrict(data, sync)).To(Succeed())
	return sync
}

// appendToStrings changes every string that can be reached from v.
func appendToStrings(v reflect.Value, suffix string) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(v.String() + suffix)
		}
	case reflect.Pointer:
		appendToStrings(v.Elem(), suffix)
	case reflect.Slice:
		for i := range v.Len() {
			appendToStrings(v.Index(i), suffix)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			appendToStrings(field, suffix)
		}
	}
}

var _ = Describe("the screen", func() {
	situations := []TableEntry{
		Entry("before the controller has run", "new"),
		Entry("when all is well", "ready"),
		Entry("with a change that awaits approval", "held"),
		Entry("with an approval that is outdated", "outdated"),
		Entry("with a forbidden change", "forbidden"),
		Entry("in a migration that is stuck", "migrating"),
		Entry("while suspended, with drift and Git down", "suspended"),
		Entry("outside the change window", "window"),
	}

	DescribeTable("matches its golden file, which UPDATE_GOLDEN=1 rewrites", func(name string) {
		screen, golden := statusview.Screen(load(name), now), filepath.Join("testdata", name+".txt")
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile(golden, []byte(screen), 0o600)).To(Succeed())
		}
		Expect(os.ReadFile(golden)).To(BeEquivalentTo(screen))
	}, situations)

	DescribeTable("lets no field steer the terminal or forge a line", func(name string) {
		sync := load(name)
		conditions := sync.DeepCopy().Status.Conditions
		appendToStrings(reflect.ValueOf(sync), "\x1b[2J\r\t\u202e\xff\nFORGED")
		for i, condition := range conditions {
			sync.Status.Conditions[i].Type, sync.Status.Conditions[i].Status = condition.Type, condition.Status
		}
		text := statusview.Screen(sync, now) + statusview.Progress(sync)
		Expect(text).To(ContainSubstring(`\x1b[2J`))
		Expect(strings.ContainsAny(text, "\x1b\r\t\u202e")).To(BeFalse(), text)
		Expect(text).NotTo(ContainSubstring("\nFORGED"))
	}, situations)

	DescribeTable("warns before a pool's blocks run out", func(used, free int, warned bool) {
		sync := load("ready")
		sync.Status.Pools[0].BlocksUsed, sync.Status.Pools[0].BlocksFree = int64(used), int64(free)
		Expect(strings.Contains(statusview.Screen(sync, now), "running out")).To(Equal(warned))
	},
		Entry("not below four fifths", 79, 21, false),
		Entry("from four fifths", 80, 20, true),
		Entry("not when blocks are not counted", 0, 0, false),
		Entry("not for a vast IPv6 pool", 5, 1<<63-1, false),
	)
})

var _ = Describe("the progress line", func() {
	It("gives the reason, and the workloads that are not done", func() {
		Expect(statusview.Progress(load("migrating"))).To(Equal("Progressing: stage 2 of 3: switch the pool to VXLAN [calico-node 4/12]"))
	})
})
