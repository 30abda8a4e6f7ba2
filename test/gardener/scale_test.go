package gardener_test

import (
	"fmt"
	"os"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// It reports time and memory, and asserts on neither.
var _ = DescribeTable("250 Networks in one seed converge", func(workers int) {
	var shoots []*shoot
	for i := range 250 {
		s := newShoot()
		s.values.PodCIDRs = rangeOf(fmt.Sprintf("100.%d.0.0/16", i))
		Expect(s.Deploy(ctx)).To(Succeed())
		shoots = append(shoots, s)
	}
	began := time.Now()
	extension := startExtension(fmt.Sprint("--max-concurrent-reconciles=", workers))
	for _, s := range shoots {
		Expect(s.Wait(ctx)).To(Succeed())
	}
	// Only Linux has this file.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", extension.PID()))
	AddReportEntry("cost", fmt.Sprintf("%s, %s", time.Since(began).Round(100*time.Millisecond), regexp.MustCompile(`VmHWM.*`).Find(status)))
	for _, s := range shoots {
		Expect(s.Destroy(ctx)).To(Succeed())
	}
	for _, s := range shoots {
		Expect(s.WaitCleanup(ctx)).To(Succeed())
	}
},
	Entry("five at a time", 5),
	Entry("one at a time", 1),
)
