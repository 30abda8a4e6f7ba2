package live_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

const runningPods = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, namespace: default}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: default, labels: {app: web}},
  spec: {serviceAccountName: shop, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-0, namespace: default, labels: {app: db}},
  spec: {serviceAccountName: shop, containers: [{name: a, image: a}]}}
`

const databasePolicy = `apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata: {name: db, namespace: default}
spec:
  selector: app == 'db'
  ingress:
    - {action: Allow, protocol: TCP, destination: {ports: [5432]}}
`

var _ = It("answers reach from the cluster's pods and policies, says which Git lacks, and names those pods in a plan", func() {
	const file = harness.Path + "/db.yaml"
	env := harness.New(cluster, 1, gitserver.Options{})
	env.Install()
	env.Push(map[string]string{harness.Path + "/kustomization.yaml": "resources: [db.yaml]\n", file: databasePolicy})
	env.AwaitReady()
	env.KubectlApply(runningPods)
	cli := func(code int, command string) string {
		GinkgoHelper()
		out, exit := env.CLI(strings.Fields(command)...)
		Expect(exit).To(Equal(code), out)
		return out
	}
	const ask = "reach --live --from default/web-1 --to default/app=db --port 5432 "
	Expect(cli(0, ask+harness.Path)).To(And(ContainSubstring("Pod/default/db-0"), ContainSubstring(file+":7"), Not(ContainSubstring("Git"))))

	env.Commit(map[string]string{file: strings.Replace(databasePolicy, "5432", "5433", 1)})
	Expect(cli(0, ask+harness.Path)).To(ContainSubstring("differs from Git"))
	Expect(cli(0, "plan --live")).To(MatchRegexp(`(?s)Cuts .*Pod/default/db-0.*` + file))

	env.KubectlApply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: stray, namespace: default},
  spec: {podSelector: {}, policyTypes: [Egress]}}`)
	Expect(cli(2, ask)).To(MatchRegexp(`NetworkPolicy/default/stray.*\n +not in Git`))
	Expect(cli(1, "reach --live --from default/absent --to default/db-0")).To(ContainSubstring("absent"))
})
