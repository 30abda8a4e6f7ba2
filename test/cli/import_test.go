package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("import", func() {
	const (
		file  = "overlays/prod/networkconfig.yaml"
		shoot = `apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: prod}
spec:
  networking:
    type: calico
    pods: 100.96.0.0/11
    nodes: 10.250.0.0/16
    services: 100.64.0.0/13
    providerConfig:
      vethMTU: "1440"
      backend: bird
      overlay: {enabled: false}
`
	)
	var dir string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		writeFiles(dir, map[string]string{
			"inventory/hosts.ini":      "[kube_control_plane]\nnode1\n[kube_node]\nnode[2:4]\n",
			"inventory/group_vars/all": "calico_mtu: '{{ mtu - 50 }}'\n",
			"shoot.yaml":               shoot,
		})
	})

	It("prints the file, and lists what it left out both there and on standard error", func() {
		before := filesBelow(dir)
		out := runOK(dir, "import", "kubespray", "inventory/hosts.ini")
		const note = "inventory/group_vars/all:1: calico_mtu: is a Jinja expression"
		Expect(out.Stdout).To(And(ContainSubstring("# - "+note), ContainSubstring("name: default-pool")))
		Expect(out.Stderr).To(ContainSubstring("not carried over: " + note))
		Expect(filesBelow(dir)).To(Equal(before))
	})

	It("writes a cluster that validates, with its CRDs", func() {
		runOK(dir, "import", "kubespray", "inventory", "-e", "calico_mtu=1400", "--out", "overlays/prod", "--crds-from", serveCRDs()+"/{version}")
		Expect(filesBelow(dir)).To(And(HaveKey("crds/v3.31.7/crds.yaml"), HaveKeyWithValue(file, And(ContainSubstring("mtu: 1400"), ContainSubstring("crds: ../../crds")))))
		runOK(dir, "validate")
	})

	It("replaces a file only with --force, whatever its extension", func() {
		writeFiles(dir, map[string]string{"overlays/prod/networkconfig.yml": "# mine"})
		args := []string{"import", "kubespray", "inventory", "--out", "overlays/prod", "--offline"}
		Expect(run(dir, args...)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("--force"))))
		Expect(filesBelow(dir)).To(HaveKeyWithValue("overlays/prod/networkconfig.yml", "# mine"))
		runOK(dir, append(args, "--force")...)
		runOK(dir, "validate")
	})

	It("converts a Gardener file into one that renders the same, however it was saved", func() {
		writeFiles(dir, map[string]string{"overlays/gardener/networkconfig.yaml": shoot, "shoot.yml": "\ufeff---\r\n" + strings.ReplaceAll(shoot, "\n", "\r\n")})
		for _, source := range []string{"shoot.yaml", "shoot.yml"} {
			out := runOK(dir, "import", "gardener", source, "--out", "overlays/prod", "--offline", "--force")
			Expect(out.Stderr).To(MatchRegexp(`not carried over: ` + source + `:1[23]: \S*backend`))
			Expect(filesBelow(dir)[file]).To(ContainSubstring("apiVersion: calico-gitops.io/v1alpha1"))
			Expect(runOK(dir, "render", "overlays/prod").Stdout).To(Equal(runOK(dir, "render", "overlays/gardener").Stdout))
		}
	})

	It("takes the one Shoot among other objects, and a pod range that it lacks", func() {
		writeFiles(dir, map[string]string{
			"among.yaml":     "kind: Namespace\n---\n" + shoot + "---\nkind: Secret\n",
			"rangeless.yaml": strings.Replace(shoot, "    pods: 100.96.0.0/11\n", "", 1),
		})
		settingsOf := func(args ...string) string {
			_, settings, _ := strings.Cut(runOK(dir, append([]string{"import", "gardener"}, args...)...).Stdout, "apiVersion:")
			return settings
		}
		want := settingsOf("shoot.yaml")
		Expect(want).To(ContainSubstring("100.96.0.0/11"))
		Expect(settingsOf("among.yaml")).To(Equal(want))
		Expect(settingsOf("rangeless.yaml", "--pod-cidr", "100.96.0.0/11")).To(Equal(want))
	})

	DescribeTable("notes an inventory from an old Kubespray", func(version string, isOld bool) {
		Expect(strings.Contains(runOK(dir, "import", "kubespray", "inventory", "-e", "kube_version="+version).Stderr, "an older Kubespray")).To(Equal(isOld))
	}, EntryDescription("with Kubernetes %s: %t"), Entry(nil, "v1.21.6", true), Entry(nil, "1.32.5", true), Entry(nil, "1.35.0", false))

	DescribeTable("fails with the cause, and writes nothing", func(want string, args ...string) {
		writeFiles(dir, map[string]string{"bad.yaml": strings.Replace(shoot, "vethMTU", "vethMtu", 1), "native.yaml": "apiVersion: calico-gitops.io/v1alpha1",
			"list.yaml": "{apiVersion: v1, kind: List, items: []}", "empty.yaml": "", "two.yaml": shoot + "---\n" + shoot,
			"rangeless.yaml": strings.Replace(shoot, "    pods: 100.96.0.0/11\n", "", 1), "late.yaml": "kind: Secret\n---\n" + strings.Replace(shoot, "vethMTU", "vethMtu", 1)})
		before := filesBelow(dir)
		Expect(run(dir, append([]string{"import"}, args...)...)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(want))))
		Expect(filesBelow(dir)).To(Equal(before))
	},
		Entry("an unknown source", "unknown command", "kubspray"),
		Entry("a missing inventory", "nowhere: no such file or directory; check the path", "kubespray", "nowhere", "--out", "o", "--offline"),
		Entry("a faulty Gardener file", "bad.yaml:11: ", "gardener", "bad.yaml", "--out", "o", "--offline"),
		Entry("a native file", "native file already", "gardener", "native.yaml"),
		Entry("a file of another tool", "is not one Gardener Shoot or Network", "gardener", "inventory/group_vars/all"),
		Entry("a list of Shoots", "is not one Gardener Shoot or Network", "gardener", "list.yaml"),
		Entry("an empty file", "is empty; name a Gardener Shoot", "gardener", "empty.yaml"),
		Entry("two Shoots", "two.yaml:15: holds a second Shoot or Network", "gardener", "two.yaml"),
		Entry("a faulty Shoot after another object", "late.yaml:13: ", "gardener", "late.yaml"),
		Entry("a Shoot without a pod range", "pass --pod-cidr", "gardener", "rangeless.yaml"),
		Entry("a pod range that is none", "--pod-cidr: ", "gardener", "rangeless.yaml", "--pod-cidr", "10.0.0/8"),
		Entry("a directory for a file", "inventory: is a directory; name a file", "gardener", "inventory"),
		Entry("a file for a directory", "names a file; give the cluster's directory", "gardener", "shoot.yaml", "--out", file, "--offline"),
		Entry("wrong CRDs", "is not a CRD", "kubespray", "inventory", "--out", "o", "--crds-from", "shoot.yaml"),
	)
})
