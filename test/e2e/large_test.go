package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var (
	largePolicies = flag.Int("large.policies", 0, "policies in the large render")
	largeSets     = flag.Int("large.sets", 4, "sets of 50,000 addresses in the large render")
)

// filesOf puts objects into a file for each namespace, or for each set of addresses.
func filesOf(objects manifest.Set, lines ...string) map[string]string {
	files := settings(lines...)
	files[kustomization] = "resources:\n"
	for _, o := range objects {
		name := o.ID.Namespace + ".yaml"
		if o.ID.Kind == "NetworkSet" {
			name = o.ID.Name + ".yaml"
		}
		path := harness.Path + "/" + name
		if files[path] == "" {
			files[kustomization] += "- " + name + "\n"
		}
		files[path] += "---\n" + string(o.JSON) + "\n"
	}
	return files
}

var _ = It("A render that no one Secret could hold is applied, changed, repaired and rolled back, through a restart", func() {
	const patience = 30 * time.Minute
	e := newEnv(1)
	e.Install()
	e.SetSpec(`{"source":{"timeout":"10m"}}`)
	objects := statetest.Policies(*largePolicies, 0).With(statetest.AddressSets(*largeSets, 50_000)...)
	namespaces := map[string]bool{}
	for _, o := range objects {
		if !namespaces[o.ID.Namespace] {
			namespaces[o.ID.Namespace] = true
			Expect(e.Cluster.Client.Create(e.Ctx, harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: o.ID.Namespace}.Object())).To(Succeed())
		}
	}
	timed := func(what string, do func()) {
		start := time.Now()
		do()
		// Other systems have no such file, and report no memory.
		process, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", e.Controller.PID()))
		AddReportEntry(what, fmt.Sprintf("%s %s", time.Since(start).Round(10*time.Millisecond), regexp.MustCompile(`Vm(HWM|RSS):.*`).FindAll(process, -1)))
	}
	await := func(reason string) {
		GinkgoHelper()
		token := e.Request()
		Eventually(e.Status).WithTimeout(patience).Should(And(HaveField("LastHandledReconcileAt", token),
			HaveField("Conditions", ContainElement(And(HaveField("Type", v1alpha1.ConditionReady), HaveField("Reason", reason))))))
	}

	e.Commit(filesOf(objects))
	timed("the first apply", func() { await(v1alpha1.ReasonSucceeded) })
	Expect(e.Kubectl("get", "secrets", "-n", harness.Namespace, "-l", "calico-gitops.io/state-part", "-o", "name")).NotTo(BeEmpty())

	added, err := manifest.FromJSON(fmt.Appendf(nil, `{"apiVersion":"crd.projectcalico.org/v1","kind":"NetworkSet",
		"metadata":{"name":"one-more","namespace":%q},"spec":{"nets":["192.0.2.1/32"]}}`, objects[0].ID.Namespace))
	Expect(err).NotTo(HaveOccurred())
	objects = objects.With(added)
	e.Commit(filesOf(objects))
	timed("one more address", func() { await(v1alpha1.ReasonSucceeded) })

	ref := harness.Ref{APIVersion: "crd.projectcalico.org/v1", Kind: "NetworkSet", Namespace: added.ID.Namespace, Name: added.ID.Name}
	timed("a repair", func() {
		e.Delete(ref)
		Eventually(e.Exists).WithArguments(ref).Should(BeTrue())
	})

	behave("calico-node", "666m", testbed.CrashLoop)
	e.Commit(filesOf(objects, cpu("666m")))
	await(v1alpha1.ReasonProgressing)
	Eventually(e.Field).WithArguments(harness.CalicoNode, nodeCPU).Should(Equal("666m"))
	timed("a restart and a rollback", func() {
		e.Restart()
		Expect(e.Kubectl("patch", "nsync/calico", "-n", harness.Namespace, "--type=merge", "-p", `{"spec":{"rollout":{"progressDeadline":"10s"}}}`)).NotTo(BeEmpty())
		Eventually(e.Field).WithArguments(harness.CalicoNode, nodeCPU).WithTimeout(patience).Should(Equal("250m"))
	})
	timed("comparing every object", func() { await(v1alpha1.ReasonRolledBack) })
	Expect(e.Condition(v1alpha1.ConditionDrifted)().Reason).To(Equal(v1alpha1.ReasonNoDrift))
})

var _ = It("Policies in many namespaces share a watch, and are all repaired", func() {
	const namespaces = 20
	e := newEnv(1)
	e.Install()
	var objects manifest.Set
	for n := range namespaces {
		o := statetest.Policy(100*n, 0)
		objects = objects.With(o)
		Expect(e.Cluster.Client.Create(e.Ctx, harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: o.ID.Namespace}.Object())).To(Succeed())
	}
	id := objects[namespaces-1].ID
	last := harness.Ref{APIVersion: firstPolicy.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	e.Push(filesOf(objects))
	e.AwaitReady()
	e.Delete(last)
	Eventually(e.Exists).WithArguments(last).Should(BeTrue())
	Expect(fmt.Sprint(e.WatchesSince(time.Time{}))).To(And(ContainSubstring("projectcalico.org/v1/networkpolicies"), Not(ContainSubstring("/"+last.Namespace+"/"))))
})
