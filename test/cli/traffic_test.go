package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	shopPolicies = "overlays/components/policies/shop.yaml"
	shopProfile  = "overlays/profiles/shop.yaml"
	shopApps     = "overlays/workloads/shop.yaml"
	shopCluster  = "overlays/prod-eu"
)

// exampleFleet is a repository with this project's overlays.
type exampleFleet string

func newExampleFleet() exampleFleet {
	dir := committedRepository(nil)
	Expect(os.CopyFS(filepath.Join(dir, "overlays"), os.DirFS("../../overlays"))).To(Succeed())
	commitFiles(dir, nil)
	return exampleFleet(dir)
}

func (f exampleFleet) read(file string) string {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(string(f), file))
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func (f exampleFleet) replace(file, old, replacement string) {
	GinkgoHelper()
	Expect(f.read(file)).To(ContainSubstring(old))
	writeFiles(string(f), map[string]string{file: strings.Replace(f.read(file), old, replacement, 1)})
}

// at gives file:line of the first place that holds text.
func (f exampleFleet) at(file, text string) string {
	GinkgoHelper()
	before, _, found := strings.Cut(f.read(file), text)
	Expect(found).To(BeTrue())
	return file + ":" + strconv.Itoa(1+strings.Count(before, "\n"))
}

func (f exampleFleet) run(command string) result {
	GinkgoHelper()
	return run(string(f), strings.Fields(command)...)
}

// unwrapped lets a spec ignore where lines break.
func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

const (
	askWebToDB = "reach " + shopCluster + " --from shop/app=web --to shop/app=db"
	// webEgress is the first line of the rule that lets web out to db.
	webEgress = "- action: Allow\n      protocol: TCP\n      destination:\n        namespaceSelector"
)

var _ = Describe("traffic", func() {
	var f exampleFleet
	BeforeEach(func() { f = newExampleFleet() })

	Describe("reach", func() {
		It("gives the verdict as its exit code, and the rules with their lines", func() {
			got := f.run(askWebToDB + " --port 5432")
			Expect(got.Stdout).To(And(HavePrefix("shop/app=web -> shop/app=db on 5432/TCP is allowed."),
				ContainSubstring("StatefulSet/shop/db"), ContainSubstring(f.at(shopPolicies, webEgress)+"\n")))
			Expect(got.Code).To(BeZero())
			Expect(f.run(askWebToDB + " --port 5432/udp")).To(And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("is denied"))))
			Expect(f.run(askWebToDB)).To(And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("is partly allowed"))))
		})

		It("writes JSON", func() {
			var answer struct {
				Verdict string
				Paths   []struct{ Rules []plannedRule }
			}
			got := f.run("reach " + shopCluster + " --from 203.0.113.7 --to shop/app=web --port 8080 -o json")
			Expect(json.Unmarshal([]byte(got.Stdout), &answer)).To(Succeed(), got.Stderr)
			Expect(answer.Verdict).To(Equal("denied"))
			Expect(answer.Paths[0].Rules).To(ContainElement(
				WithTransform(plannedRule.String, Equal("Deny "+f.at("overlays/components/policies/security.yaml", "- action: Deny")))))
		})

		It("names every wrong flag at once", func() {
			Expect(f.run("reach " + shopCluster + " --from shop/web-1 --port 70000")).To(And(HaveField("Code", 1), HaveField("Stderr",
				MatchRegexp(`(?s)--from: .* add --live.*--port: .* 1 to 65535.*--to: is required`))))
		})
	})

	Describe("an expectation", func() {
		It("that a policy breaks fails validate and plan, but not render or reach", func() {
			const security = "overlays/components/policies/security.yaml"
			f.replace(security, "  egress:\n", "  egress:\n    - {action: Deny, protocol: TCP}\n")
			says := And(HavePrefix(f.at(shopProfile, "web-reaches-db")+`: spec.traffic.expect: "web-reaches-db" is broken`),
				ContainSubstring("("+f.at(security, "{action: Deny")+")"))
			Expect(f.run("validate")).To(And(HaveField("Code", 1), HaveField("Stderr", says)))
			Expect(f.run("plan --base main")).To(And(HaveField("Code", 1), HaveField("Stderr", says), HaveField("Stdout", ContainSubstring("Cuts"))))
			Expect(f.run("render " + shopCluster).Code).To(BeZero())
			Expect(f.run(askWebToDB + " --port 5432").Code).To(Equal(2))
		})

		DescribeTable("is checked by a plan in which no object changes",
			func(file, old, replacement, want string) {
				f.replace(file, old, replacement)
				Expect(f.run("plan --base main")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(want))))
			},
			Entry("when it is edited", shopProfile, "5432/TCP", "5432-5433", "must be allowed, and is partly allowed"),
			Entry("when a namespace loses its label", shopApps, "team: shop", "owner: shop", `"db-is-private" is broken`),
		)

		It("that names no known workload gets a warning", func() {
			f.replace(shopProfile, "from: 198.51.100.0/24, to: shop/app=web", "from: 198.51.100.0/24, to: shpo/app=web")
			Expect(f.run("validate")).To(And(HaveField("Code", 0), HaveField("Stderr", ContainSubstring("shpo/app=web, which is none of the known workloads"))))
		})

		It("that the base breaks means that an earlier commit still runs", func() {
			f.replace(shopPolicies, "[5432]", "[5433]")
			commitFiles(string(f), nil)
			f.replace(shopProfile, "port: 5432/TCP, verdict: Allow", "port: 5432/TCP, verdict: Deny")
			expectPlan(string(f), 2, []string{"prod-eu mended disruptive"}, "--base", "main", shopCluster)
		})
	})

	Describe("plan", func() {
		const dns = "overlays/components/policies/dns.yaml"

		It("shows a cut with its workloads, and its rules on both sides, once for clusters that share it", func() {
			f.replace("overlays/staging/networkconfig.yaml", "v3.32.1", "v3.31.7")
			commitFiles(string(f), nil)
			was := f.at(dns, "- action: Allow\n      protocol: TCP")
			f.replace(dns, "    - action: Allow\n      protocol: TCP", "    # No.\n    - action: Deny\n      protocol: TCP")
			now := f.at(dns, "- action: Deny")
			got := f.run("plan --base main")
			Expect(got.Code).To(Equal(2), got.Stderr)
			Expect(unwrapped(got.Stdout)).To(And(HavePrefix("2 clusters: disruptive"), MatchRegexp(`Cuts .* on 53/TCP`),
				ContainSubstring("Deployment/kube-system/coredns"), MatchRegexp(`After: .*\(%s\) Before: .*\(%s\)`, now, was)))
			Expect(f.run("plan --base main -o markdown").Stdout).To(And(ContainSubstring("**Cuts**"), ContainSubstring(`-.-x|"cuts 53/TCP"|`)))

			var report struct {
				Clusters []struct {
					Flows []struct {
						Effect, From, To string
						Ports            []string
						Rule             plannedRule
					}
				}
			}
			Expect(json.Unmarshal([]byte(f.run("plan --base main -o json").Stdout), &report)).To(Succeed())
			Expect(report.Clusters[0].Flows).To(HaveEach(And(HaveField("Effect", "cut"), HaveField("To", ContainSubstring("kube-dns")),
				HaveField("Ports", ConsistOf("53/TCP")), HaveField("Rule.String()", "Deny "+now))))
		})

		It("shows an edited set's ranges, and who uses it", func() {
			f.replace("overlays/components/policies/security.yaml", "203.0.113.0/24", "203.0.113.0/24, 192.0.2.0/24")
			Expect(unwrapped(f.run("plan --base main").Stdout)).To(ContainSubstring(
				"GlobalNetworkSet/blocked-ranges gains 192.0.2.0/24; is used by GlobalNetworkPolicy/security.block-ranges"))
		})

		It("shows what a staged policy would do, and holds nothing", func() {
			f.replace(dns, "apiVersion:", `{apiVersion: projectcalico.org/v3, kind: StagedGlobalNetworkPolicy, metadata: {name: no-web},
  spec: {order: 1, selector: app == 'web', ingress: [{action: Deny}]}}
---
apiVersion:`)
			Expect(f.run("plan --base main")).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("Would cut"))))
		})

		It("warns of a broken policy that the base has too, which validate refuses", func() {
			const file = "overlays/prod-us/office-networks.yaml"
			f.replace(file, "apiVersion:", `{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: a, namespace: a},
  spec: {types: [Ingress], ingress: [{action: Accept}]}}
---
apiVersion:`)
			Expect(f.run("plan --base main").Code).To(Equal(1))
			commitFiles(string(f), nil)
			f.replace("overlays/prod-us/networkconfig.yaml", "replicas: 3", "replicas: 4")
			Expect(f.run("plan --base main")).To(And(HaveField("Code", 0), HaveField("Stderr", MatchRegexp(`^warning: %s:.*Accept`, file))))
			Expect(f.run("validate").Code).To(Equal(1))
		})
	})
})

type plannedRule struct {
	Action, File string
	Line         int
}

func (r plannedRule) String() string { return r.Action + " " + r.File + ":" + strconv.Itoa(r.Line) }
