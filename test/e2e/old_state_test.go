package e2e_test

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/harness"
)

// backUpState copies the Secrets of the stored state, as a backup tool would.
func backUpState(e *harness.Env) []corev1.Secret {
	GinkgoHelper()
	var all corev1.SecretList
	Expect(cluster.Client.List(e.Ctx, &all, client.InNamespace(harness.Namespace))).To(Succeed())
	var backup []corev1.Secret
	// In reverse, so that the Secret which names the others comes back last.
	for _, secret := range slices.Backward(all.Items) {
		if strings.HasPrefix(secret.Name, harness.StateSecret.Name) {
			secret.UID, secret.ResourceVersion, secret.ManagedFields = "", "", nil
			backup = append(backup, secret)
		}
	}
	Expect(backup).NotTo(BeEmpty())
	return backup
}

func replaceSecret(ctx context.Context, secret *corev1.Secret) error {
	err := cluster.Client.Update(ctx, secret)
	if err != nil && client.IgnoreNotFound(err) == nil {
		return cluster.Client.Create(ctx, secret)
	}
	return err
}

func recreateSecret(ctx context.Context, secret *corev1.Secret) error {
	if err := cluster.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	return cluster.Client.Create(ctx, secret)
}

var _ = Describe("An old state Secret that comes back", Ordered, ContinueOnFailure, func() {
	type putBack func(context.Context, *corev1.Secret) error
	const gitAnswers, gitFails = true, false
	var e *harness.Env
	var beforeUpgrade, beforeRemoval []corev1.Secret
	removed, removedYAML := policyIn("default", "removed")

	// versions changes if any of these objects is changed, even if it is changed back.
	versions := func() map[string]any {
		role := harness.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "calico-node"}
		found := map[string]any{
			"image":          e.Field(harness.CalicoNode, ".spec.template.spec.containers[0].image"),
			"removed policy": e.Exists(removed),
			"role":           e.Field(role, ".metadata.resourceVersion"),
			"config":         e.Field(harness.CalicoConfig, ".metadata.resourceVersion"),
		}
		for _, ref := range []harness.Ref{harness.CalicoNode, harness.Typha, harness.KubeControllers, harness.Pool, harness.Felix} {
			found[ref.Name] = e.Field(ref, ".metadata.generation")
		}
		return found
	}
	pods := func() []string {
		return slices.Concat(e.PodNames("calico-node"), e.PodNames("calico-typha"), e.PodNames("calico-kube-controllers"))
	}
	restore := func(backup []corev1.Secret, put putBack) {
		for _, secret := range backup {
			// A running controller may get in between.
			Eventually(func() error { return put(e.Ctx, secret.DeepCopy()) }).Should(Succeed())
		}
	}

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
		e.AwaitIdle()
		beforeUpgrade = backUpState(e)
		lines := approve(e, "version: v3.32.1", pool("natOutgoing: false"))
		e.AwaitReady()
		e.Push(with(removedYAML, lines...))
		e.AwaitReady()
		e.AwaitIdle()
		beforeRemoval = backUpState(e)
		e.Push(settings(lines...), "overlays")
		e.AwaitReady()
		Eventually(e.Exists).WithArguments(removed).Should(BeFalse())
	})

	// unharmed runs a fault, and then checks that Calico was left as it was. The fault may check that sooner.
	unharmed := func(git bool, fault func(check func())) {
		GinkgoHelper()
		start, before, running := e.AwaitIdle(), versions(), pods()
		check := func() { Expect(versions()).To(Equal(before)) }
		if git == gitFails {
			gitDown(e)
			defer e.Git.Intercept(nil)
		}
		fault(check)
		e.Git.Intercept(nil)
		e.Trigger()
		check()
		e.AwaitReady()
		e.AwaitIdle()
		check()
		Expect(pods()).To(Equal(running))
		Expect(e.WritesSince(start)).NotTo(ContainElement(Or(HavePrefix("delete"), HaveSuffix("/"+removed.Name))))
	}

	entries := []TableEntry{
		Entry("from before a policy was removed, replaced in place", &beforeRemoval, replaceSecret, gitAnswers),
		Entry("from before a policy was removed, recreated, with Git down", &beforeRemoval, recreateSecret, gitFails),
		Entry("from before an upgrade, replaced in place", &beforeUpgrade, replaceSecret, gitAnswers),
		Entry("from before an upgrade, recreated", &beforeUpgrade, recreateSecret, gitAnswers),
		Entry("from before an upgrade, replaced in place, with Git down", &beforeUpgrade, replaceSecret, gitFails),
		Entry("from before an upgrade, recreated, with Git down", &beforeUpgrade, recreateSecret, gitFails),
	}

	DescribeTable("is written over by a running controller", func(backup *[]corev1.Secret, put putBack, git bool) {
		unharmed(git, func(check func()) {
			e.Trigger()
			restore(*backup, put)
			old := (*backup)[len(*backup)-1].Data
			Eventually(func() []corev1.Secret {
				check()
				return backUpState(e)
			}).Should(ContainElement(And(HaveField("Name", harness.StateSecret.Name), HaveField("Data", Not(Equal(old))))))
		})
		Eventually(e.Events).Should(ContainElement(HavePrefix("StateDamaged: ")))
	}, entries)

	DescribeTable("is not enforced by a controller that starts", func(backup *[]corev1.Secret, put putBack, git bool) {
		unharmed(git, func(check func()) {
			e.Controller.Kill()
			restore(*backup, put)
			start := time.Now()
			e.Start()
			if git == gitFails {
				e.Trigger()
				check()
				Eventually(e.Status).Should(HaveField("Warnings", ContainElement(ContainSubstring("outdated"))))
				Expect(e.WritesSince(start)).To(BeEmpty())
			}
		})
	}, entries)
})
