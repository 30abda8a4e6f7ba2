//go:build linux

package calico_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// listWritable prints those of its arguments that could be written. It writes nothing.
const listWritable = `for path; do if test -w "$path"; then echo "$path"; fi; done`

var _ = It("the lab lets a node and a privileged pod change no kernel setting but their network's", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
	const own = "/proc/sys/net/ipv4/ip_forward"
	check := []string{"sh", "-c", listWritable, "sh", own, "/proc/sys/kernel/pid_max", "/proc/sys/vm/swappiness", "/sys/kernel", "/sys/fs/cgroup", "/sys/fs/cgroup/memory"}
	s := newSite(ctx)
	Expect(s.Nodes[0].Run(append(check, "/", "/tmp")...)).To(Equal(own + "\n"))

	Expect(s.Client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "privileged"},
		Spec: corev1.PodSpec{NodeName: s.Nodes[0].Name, HostNetwork: true, Containers: []corev1.Container{
			{Name: "main", Image: lab.WorkloadImage, SecurityContext: &corev1.SecurityContext{Privileged: new(true)}},
		}},
	})).To(Succeed())
	s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/privileged")
	Expect(s.kubectl(append([]string{"exec", "privileged", "--"}, check...)...)).To(Equal(own))
	Expect(s.kubectl("exec", "privileged", "--", "cat", "/proc/1/environ")).To(And(
		ContainSubstring("FELIX_USAGEREPORTINGENABLED=false"), ContainSubstring("CALICO_CGROUP_PATH=/proc/")))
})
