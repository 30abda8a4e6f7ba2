package cli_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const (
	teamProfile  = settingsHeader + "  version: v3.31.7\n  approvalsFrom: ../approvals\n  extends: [mtu.yaml, felix.yaml]\n"
	approvalHead = "apiVersion: calico-gitops.io/v1alpha1\nkind: Approval\n"
)

func withMTU(mtu string) map[string]string {
	return map[string]string{"profiles/mtu.yaml": settingsHeader + "  mtu: " + mtu + "\n"}
}

// teamRepository has 13 clusters that share all but their ranges.
func teamRepository() string {
	files := map[string]string{"profiles/all.yaml": teamProfile, "profiles/felix.yaml": settingsHeader}
	maps.Copy(files, withMTU("1400"))
	for i := range 13 {
		files[fmt.Sprintf("overlays/c%02d/networkconfig.yaml", i)] = settingsHeader + fmt.Sprintf("  extends: [../../profiles/all.yaml]\n  ipPools: [{name: pods, cidr: 10.%d.0.0/16}]\n", i)
	}
	return committedRepository(files)
}

func approvalsIn(dir string) []string {
	return slices.Sorted(maps.Keys(filesBelow(filepath.Join(dir, "approvals"))))
}

// mergeApproved returns the commit.
func mergeApproved(dir string, files map[string]string) string {
	GinkgoHelper()
	writeFiles(dir, files)
	runOK(dir, "plan", "--base", "HEAD", "--approve")
	commitFiles(dir, nil)
	return gitIn(dir, "rev-parse", "HEAD")
}

// serveReports returns the URL of a repository for them, and what has a cluster of teamRepository report there.
func serveReports(options gitserver.Options) (url string, report func(cluster, hash string, change func(*v1alpha1.ClusterReport))) {
	GinkgoHelper()
	server, err := gitserver.Start(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	served, err := server.NewRepo("status")
	Expect(err).NotTo(HaveOccurred())
	to := reports.Repository{URL: served.URL, Auth: map[string][]byte{"username": []byte(options.Username), "password": []byte(options.Password)}}
	client := source.NewClient(source.Options{Dir: GinkgoT().TempDir()})
	return served.URL, func(cluster, hash string, change func(*v1alpha1.ClusterReport)) {
		GinkgoHelper()
		report := v1alpha1.ClusterReport{
			Cluster: cluster, Path: "overlays/" + cluster, At: metav1.Now(), Heartbeat: metav1.Duration{Duration: time.Hour},
			AppliedRevision: "main@sha1:" + hash, Reason: v1alpha1.ReasonSucceeded, HealthySince: new(metav1.Now()),
		}
		if change != nil {
			change(&report)
		}
		commit, err := to.Commit(report)
		Expect(err).NotTo(HaveOccurred())
		Expect(to.Push(context.Background(), client, cluster, commit)).Error().NotTo(HaveOccurred())
	}
}

var _ = Describe("approval files", func() {
	var dir string
	BeforeEach(func() { dir = teamRepository() })

	It("are one for each change, say what and why, and merge", func() {
		gitIn(dir, "checkout", "-q", "-b", "mtu")
		writeFiles(dir, withMTU("1380"))
		runOK(dir, "plan", "--base", "main", "--approve", "--reason", "The new VPN: it takes 20 bytes")
		Expect(gitIn(dir, "status", "--porcelain", "-uall")).To(MatchRegexp(`^M profiles/mtu.yaml\n\?\? approvals/0001-the-new-vpn-it-takes-20-bytes-\w{8}.yaml$`))
		Expect(filesBelow(filepath.Join(dir, "approvals"))).To(ConsistOf(And(
			ContainSubstring("reason: 'The new VPN: it takes 20 bytes'"), ContainSubstring("id: mtu:1400->1380\n    summary: "), ContainSubstring("- overlays/c12\n"))))

		By("replacing its own file when the change moves on")
		writeFiles(dir, withMTU("1370"))
		runOK(dir, "plan", "--base", "main", "--approve")
		Expect(filesBelow(filepath.Join(dir, "approvals"))).To(ConsistOf(And(ContainSubstring("mtu:1400->1370"), ContainSubstring("The new VPN"))))
		commitFiles(dir, nil)

		gitIn(dir, "checkout", "-q", "main")
		start := gitIn(dir, "rev-parse", "HEAD")
		mergeApproved(dir, map[string]string{"profiles/felix.yaml": settingsHeader + "  felix: {vxlanVNI: 5001}\n"})
		gitIn(dir, "merge", "-q", "mtu")
		Expect(runOK(dir, "plan", "--base", start).Stdout).To(And(ContainSubstring("Approved. It can drop traffic in 13 clusters"), ContainSubstring("(approved in 0001-the-new-vpn")))
	})

	It("are a change by themselves, as an entry of spec.approvals is", func() {
		commitFiles(dir, withMTU("1380"))
		runOK(dir, "plan", "--base", "HEAD~", "--approve", "overlays/c00")
		own := filesBelow(dir)["overlays/c01/networkconfig.yaml"]
		writeFiles(dir, map[string]string{"overlays/c01/networkconfig.yaml": own + "  approvals: ['mtu:1400->1380']\n"})
		Expect(runOK(dir, "plan", "--base", "HEAD").Stdout).To(And(ContainSubstring("Approves a change that Git holds already"), ContainSubstring("Approved. It can drop traffic in 2 clusters")))
	})

	It("are pruned once every cluster has them, oldest first", func() {
		first, second := mergeApproved(dir, withMTU("1380")), mergeApproved(dir, withMTU("1400"))
		standing := approvalHead + "standing: [{object: GlobalNetworkSet/threats}]\n"
		commitFiles(dir, map[string]string{"approvals/feed.yaml": standing})
		url, report := serveReports(gitserver.Options{})
		for i := range 12 {
			report(fmt.Sprintf("c%02d", i), second, nil)
		}
		Expect(runOK(dir, "prune-approvals", "--reports", url).Stdout).To(And(ContainSubstring("not known to be applied in overlays/c12"), Not(ContainSubstring("deleted"))))
		report("c12", first, nil)
		runOK(dir, "prune-approvals", "--reports", url)
		Expect(approvalsIn(dir)).To(HaveExactElements(HavePrefix("0002-mtu"), "feed.yaml"))
		runOK(dir, "prune-approvals", "--applied", second)
		Expect(approvalsIn(dir)).To(ConsistOf("feed.yaml"))
		Expect(runOK(dir, "plan", "--base", "HEAD").Stdout).To(HavePrefix("No changes"))
	})

	It("read the same however they are saved", func() {
		writeFiles(dir, withMTU("1380"))
		text := "apiVersion: calico-gitops.io/v1alpha1\nkind: approval\nsequence: '7'\nchanges:\n- {id: 'mtu:1400->1380', clusters: [./overlays/c00/]}\n"
		writeFiles(dir, map[string]string{"approvals/by-hand.YML": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "approvals/README.md": "Not one"})
		runOK(dir, "plan", "--base", "HEAD", "overlays/c00")
		Expect(run(dir, "plan", "--base", "HEAD", "overlays/c01").Code).To(Equal(2))
	})

	DescribeTable("are refused with their line", func(content, want string) {
		writeFiles(dir, map[string]string{"approvals/a.yaml": content})
		Expect(run(dir, "validate", "overlays/c00")).To(And(HaveField("Code", 1), HaveField("Stderr", HavePrefix("approvals/a.yaml"+want))))
	},
		Entry(nil, "", ": holds 0 YAML documents"),
		Entry(nil, "[]", ":1: is a list"),
		Entry(nil, approvalHead+"sequence: 1\nchanges:\n- {id: looks good, clusters: [a]}", ":5: changes[0].id: is not the ID of a change"),
		Entry(nil, approvalHead+"sequence: 1\nchanges:\n- {id: 'a:b->c'}", ":5: changes[0].clusters: is required"),
		Entry(nil, approvalHead+"changes: [{id: 'a:b->c', clusters: [a]}]", ":1: sequence: is required"),
		Entry(nil, approvalHead+"standing: [{object: threats}]", ":3: standing[0].object: does not name an object"),
		Entry(nil, approvalHead+"standing: [{object: Tier/a, clusters: []}]", ":3: standing[0].clusters: is empty"),
		Entry(nil, approvalHead+"standing: [{object: Tier/a, cluster: [a]}]", ":3: standing[0].cluster: unknown field; did you mean clusters?"),
	)
})

var _ = It("fleet --live shows who has a commit, who is stuck and who is silent, with Git's own credentials", func() {
	dir := teamRepository()
	old, hash := gitIn(dir, "rev-parse", "HEAD"), mergeApproved(dir, withMTU("1380"))
	url, report := serveReports(gitserver.Options{Username: "reader", Password: "planted-password"})
	report("c00", hash, nil)
	report("c01", old, nil)
	report("c02", old, func(r *v1alpha1.ClusterReport) {
		r.Reason, r.Stalled, r.Message = "RolledBack", true, "it failed\x1b[2J\nbadly"
	})
	report("c03", hash, func(r *v1alpha1.ClusterReport) { r.At.Time = time.Now().Add(-4 * time.Hour) })
	report("c04", hash, func(r *v1alpha1.ClusterReport) { r.Drifted = []string{"IPPool/pods"} })
	env := []string{"CALICO_GITOPS_REPORTS=" + url, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_SYSTEM=/dev/null"}
	Expect(runWithEnv(dir, env, "fleet", "--live")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("--credentials"))))

	gitIn(dir, "config", "credential.helper", "!f() { echo username=reader; echo password=planted-password; }; f")
	out := runWithEnv(dir, env, "fleet", "--live", "--revision", "main")
	Expect(out.Code).To(Equal(2))
	Expect(out.Stdout).To(And(
		MatchRegexp(`\nc02 +stuck +main@sha1:\w{8} .* RolledBack: it failed\\x1b\[2J; badly\nc03 +silent .* last heard of at`),
		MatchRegexp(`\noverlays/c12 +silent .* never reported\nc01 +behind .*\nc04 +drifted .* IPPool/pods\nc00 +ready `),
		HaveSuffix("\n1 stuck, 9 silent, 1 behind, 1 drifted, 1 ready. 3 of 13 have applied %.8s.\n", hash)))
	Expect(runWithEnv(dir, env, "fleet", "--live", "overlays/c00", "overlays/c01", "--revision", old).Code).To(BeZero())
	Expect(runWithEnv(dir, env, "fleet", "--live", "overlays/c00", "--keys", "profiles").Stdout).To(MatchRegexp(`c00 +unknown .* no public key`))
})

var _ = It("fleet --live --watch prints each change once, reports each outage, and ends on an interrupt", func() {
	dir := teamRepository()
	hash := gitIn(dir, "rev-parse", "HEAD")
	reportsURL, report := serveReports(gitserver.Options{})
	report("c00", hash, nil)
	target, err := neturl.Parse(reportsURL)
	Expect(err).NotTo(HaveOccurred())
	var isDown atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(&neturl.URL{Scheme: target.Scheme, Host: target.Host}).ServeHTTP(w, r)
	}))
	DeferCleanup(proxy.Close)

	cmd := exec.Command(binary, "fleet", "--live", "--watch", "--interval", "1s", "--reports", proxy.URL+target.Path, "overlays/c00")
	cmd.Dir = dir
	watch, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { watch.Kill() })
	Eventually(watch.Out, time.Minute).Should(gbytes.Say(`c00 +ready`))

	for _, reason := range []string{"RolledBack", "Halted"} {
		isDown.Store(true)
		Eventually(watch.Err, time.Minute).Should(gbytes.Say("still trying"))
		report("c00", hash, func(r *v1alpha1.ClusterReport) { r.Reason, r.Stalled = reason, true })
		isDown.Store(false)
		Eventually(watch.Out, time.Minute).Should(gbytes.Say(`c00 +stuck .*` + reason))
	}
	Eventually(watch.Interrupt(), time.Minute).Should(gexec.Exit(0))
	Expect(strings.Count(string(watch.Out.Contents()), "CLUSTER")).To(Equal(3))
})

var _ = Describe("a shared repository", func() {
	const cluster = "overlays/c00/networkconfig.yaml"
	component := func(name string) map[string]string {
		return map[string]string{
			name + "/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [object.yaml]}",
			name + "/object.yaml":        "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}",
		}
	}
	var dir, own string
	BeforeEach(func() {
		dir = teamRepository()
		own = filesBelow(dir)[cluster]
		writeFiles(dir, component("baseline"))
		writeFiles(dir, component("extra"))
		commitFiles(dir, map[string]string{"profiles/all.yaml": teamProfile + "  components: [../baseline]\n"})
	})

	DescribeTable("says when a cluster's components drop its profile's", func(lines, want string, warns bool) {
		writeFiles(dir, map[string]string{cluster: own + lines})
		Expect(runOK(dir, "explain", "overlays/c00", "components").Stdout).To(ContainSubstring(want))
		Expect(strings.Contains(runOK(dir, "validate", "overlays/c00").Stderr, "drops baseline; use addComponents")).To(Equal(warns))
	},
		Entry(nil, "  components: [../../extra]\n", "[extra]", true),
		Entry(nil, "  components: [../../extra, ../../baseline]\n", "[extra, baseline]", false),
		Entry(nil, "  addComponents: [../../extra]\n", "[baseline, extra]", false),
		Entry(nil, "  components: [../../extra]\n  removeComponents: [../../baseline]\n", "[extra]", false),
	)

	It("plans a change to an added component, and does not say that it removes a Namespace", func() {
		commitFiles(dir, map[string]string{cluster: own + "  addComponents: [../../extra]\n"})
		writeFiles(dir, map[string]string{"extra/object.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: other}}"})
		Expect(runOK(dir, "plan", "--base", "HEAD").Stdout).To(And(ContainSubstring("Stops managing Namespace/extra"), Not(ContainSubstring("Removes"))))
	})

	It("names the clusters that a profile's warning holds for", func() {
		writeFiles(dir, withMTU("1490"))
		commitFiles(dir, map[string]string{cluster: own + "  cluster: {nodeMTU: 9000}\n"})
		const want = "(in overlays/c01, overlays/c02, overlays/c03, overlays/c04, overlays/c05 and 7 more)"
		Expect(runOK(dir, "validate").Stderr).To(And(HavePrefix("warning: profiles/mtu.yaml:4: "), ContainSubstring(want)))
		Expect(run(dir, "plan", "--base", "HEAD~").Stderr).To(ContainSubstring(want))
	})

	DescribeTable("warns of a cluster's file with a wrong name", func(name string, warns bool) {
		writeFiles(dir, map[string]string{"overlays/new/" + name: own})
		for _, command := range [][]string{{"validate"}, {"fleet"}, {"plan", "--base", "HEAD"}} {
			Expect(strings.Contains(runOK(dir, command...).Stderr, "overlays/new/"+name+": is not read")).To(Equal(warns), command[0])
		}
	},
		Entry(nil, "network-config.yaml", true), Entry(nil, "netwrokconfig.yml", true), Entry(nil, "networkconfig.yaml.txt", true),
		Entry(nil, "networkconfig-defaults.yaml", false), Entry(nil, "network.yaml", false),
	)

	It("gives a new cluster its profile, or the fleet's version", func() {
		runOK(dir, "init", "--offline", "--cluster", "eu", "--pod-cidr", "10.100.0.0/16", "--extends", "profiles/all.yaml")
		Expect(filesBelow(dir)["overlays/eu/networkconfig.yaml"]).To(And(ContainSubstring(`- "../../profiles/all.yaml"`), Not(MatchRegexp("version: |approvalsFrom"))))
		runOK(dir, "init", "--offline", "--cluster", "us")
		Expect(filesBelow(dir)["overlays/us/networkconfig.yaml"]).To(And(ContainSubstring("version: v3.31.7"), ContainSubstring("approvalsFrom: ../../approvals")))
		runOK(dir, "init", "--offline", "--cluster", "copy", "--pod-cidr", "10.101.0.0/16", "--extends", cluster)
		Expect(runOK(dir, "fleet", "overlays/copy").Stdout).To(And(ContainSubstring("10.101.0.0/16"), Not(ContainSubstring("10.0.0.0/16"))))
		Expect(runOK(dir, "validate").Stderr).To(BeEmpty())
		Expect(run(dir, "init", "--offline", "--cluster", "ap", "--extends", "profiles/none.yaml").Stderr).To(HavePrefix("--extends: profiles/none.yaml does not exist"))
	})
})
