package cli_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// crdFileOf builds a crds.yaml that has a release's kinds and Felix settings, but is not Calico's own.
func crdFileOf(version string) string { return crdFileFor(crds.Variant{Version: version}) }

func crdFileFor(variant crds.Variant) string {
	GinkgoHelper()
	settings := map[string]any{}
	for _, field := range calico.FelixFields(variant.Version) {
		settings[field.Name] = struct{}{}
	}
	var file bytes.Buffer
	for _, object := range variant.Open() {
		crd := object.Unstructured().Object
		if strings.HasPrefix(object.ID.Name, "felixconfigurations.") {
			crd["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)["schema"] =
				map[string]any{"openAPIV3Schema": map[string]any{"properties": map[string]any{"spec": map[string]any{"properties": settings}}}}
		}
		file.WriteString("---\n")
		Expect(json.NewEncoder(&file).Encode(crd)).To(Succeed())
	}
	return file.String()
}

// serveCRDs serves /<version> on loopback, and some faults.
func serveCRDs() string {
	mux := http.NewServeMux()
	for _, version := range calico.Versions() {
		file := crdFileOf(version)
		mux.HandleFunc("/"+version, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(file)) })
	}
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<!DOCTYPE html>")) })
	mux.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, repo.MaxFileSize+1)) })
	mux.HandleFunc("/stall", func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	DeferCleanup(server.Close)
	return server.URL
}

// filesBelow returns every file's content, by slash-separated name.
func filesBelow(dir string) map[string]string {
	GinkgoHelper()
	found := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			found[name] = string(data)
		}
		return err
	})).To(Succeed())
	return found
}

// runOK runs the binary, which must succeed.
func runOK(dir string, args ...string) result {
	GinkgoHelper()
	out := run(dir, args...)
	Expect(out.Code).To(BeZero(), out.Stderr)
	return out
}

var _ = Describe("init", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	It("starts a repository that validates, with a schema where the editor looks for it", func() {
		Expect(runOK(dir, "init", "--offline").Stderr).To(ContainSubstring("CRDs were not downloaded"))
		runOK(dir, "validate")
		files := filesBelow(dir)
		Expect(files["overlays/default/networkconfig.yaml"]).To(HavePrefix("# yaml-language-server: $schema=../../networkconfig.schema.json\n"))
		Expect(json.Valid([]byte(files["networkconfig.schema.json"]))).To(BeTrue())
	})

	It("takes the cluster's name, ranges, version and CRDs from its flags", func() {
		runOK(dir, "init", "fleet", "--cluster", "eu", "--pod-cidr", "10.48.0.0/16,fd00:48::/48", "--version", "v3.31.7", "--crds-from", serveCRDs()+"/{version}")
		Expect(filesBelow(dir)).To(HaveKeyWithValue("fleet/crds/v3.31.7/crds.yaml", crdFileOf("v3.31.7")))
		Expect(filesBelow(dir)["fleet/overlays/eu/networkconfig.yaml"]).To(ContainSubstring("  crds: ../../crds\n"))
		Expect(runOK(dir, "render", "fleet/overlays/eu").Stdout).To(And(ContainSubstring("10.48.0.0/16"), ContainSubstring("fd00:48::/48"), ContainSubstring("node:v3.31.7")))

		By("giving a second cluster the CRDs that are there, even offline")
		runOK(dir, "init", "fleet", "--cluster", "us", "--version", "v3.31.7", "--offline")
		Expect(filesBelow(dir)["fleet/overlays/us/networkconfig.yaml"]).To(ContainSubstring("  crds: ../../crds\n"))
	})

	It("goes on without CRDs that it cannot download, and says so", func() {
		Expect(runOK(dir, "init", "--crds-from", serveCRDs()+"/missing").Stderr).To(And(ContainSubstring("404"), ContainSubstring("vendor-crds")))
		runOK(dir, "validate")
	})

	It("changes nothing of the user's when it runs again", func() {
		runOK(dir, "init", "--offline", "--cluster", "eu", "--ci", "github")
		writeFiles(dir, map[string]string{"overlays/eu/networkconfig.yaml": "# mine", ".github/workflows/calico-gitops.yml": "# mine"})
		want := filesBelow(dir)
		writeFiles(dir, map[string]string{"networkconfig.schema.json": "{}"})
		runOK(dir, "init", "--offline", "--ci", "github")
		Expect(runOK(dir, "init", "--offline", "--cluster", "eu", "--pod-cidr", "10.1.0.0/16").Stdout).To(ContainSubstring("apply only to a new cluster"))
		Expect(filesBelow(dir)).To(Equal(want))
	})

	DescribeTable("starts no second repository among the clusters", func(from, top string) {
		runOK(dir, "init", "--offline", "--cluster", "eu")
		before := filesBelow(dir)
		Expect(run(filepath.Join(dir, from), "init", "--offline", "--cluster", "us")).To(And(
			HaveField("Code", 1), HaveField("Stderr", HaveSuffix("calico-gitops init "+top+"\n"))))
		Expect(filesBelow(dir)).To(Equal(before))
	},
		Entry(nil, "overlays", ".."),
		Entry(nil, "overlays/eu", "../.."),
	)

	It("leaves a GitLab pipeline alone, and says what to add to it", func() {
		writeFiles(dir, map[string]string{".gitlab-ci.yml": "# mine"})
		Expect(runOK(dir, "init", "--offline", "--ci", "gitlab").Stdout).To(ContainSubstring("add - local: .gitlab/calico-gitops.yml"))
		Expect(filesBelow(dir)).To(HaveKeyWithValue(".gitlab-ci.yml", "# mine"))
	})

	DescribeTable("names a wrong flag, and writes nothing", func(flag, value string) {
		out := run(dir, "init", "--offline", flag, value)
		Expect(out.Code).To(Equal(1))
		Expect(out.Stderr).To(HavePrefix(flag))
		Expect(filesBelow(dir)).To(BeEmpty())
	},
		Entry(nil, "--cluster", "../up"),
		Entry(nil, "--pod-cidr", "10.48.0.1/16"),
		Entry(nil, "--pod-cidr", "10.48.0.0/16,10.49.0.0/16"),
		Entry(nil, "--version", "v3.20.0"),
		Entry(nil, "--ci", "jenkins"),
	)
})

var _ = Describe("vendor-crds", func() {
	const (
		head    = "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n"
		pools   = "  ipPools: [{name: pods, cidr: 10.244.0.0/16}] # ours\n"
		eu, us  = "overlays/eu/networkconfig.yaml", "overlays/us/networkconfig.yml"
		older   = "  version: v3.31.7\n"
		newer   = "  version: v3.32.1\n"
		setting = "  crds: ../../crds\n"
	)
	var dir, server string
	BeforeEach(func() {
		dir, server = GinkgoT().TempDir(), serveCRDs()
		writeFiles(dir, map[string]string{eu: head + older + pools})
	})

	It("serves every version of a fleet, and then has nothing to change", func() {
		windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
		writeFiles(dir, map[string]string{us: windows(head + newer + pools)})
		Expect(runOK(dir, "vendor-crds", "--from", server+"/{version}").Stderr).To(ContainSubstring("is not the very file that Calico published"))
		want := map[string]string{eu: head + older + setting + pools, us: windows(head + newer + setting + pools),
			"crds/v3.31.7/crds.yaml": crdFileOf("v3.31.7"), "crds/v3.32.1/crds.yaml": crdFileOf("v3.32.1")}
		Expect(filesBelow(dir)).To(Equal(want))
		runOK(dir, "validate")
		Expect(runOK(dir, "vendor-crds", "--from", server+"/{version}").Stdout).To(Equal("kept crds/v3.31.7/crds.yaml\nkept crds/v3.32.1/crds.yaml\n"))
	})

	It("mends a cluster whose version has moved on, where its profile keeps CRDs", func() {
		writeFiles(dir, map[string]string{eu: head + "  extends: [../../all.yaml]\n" + newer, "all.yaml": head + "  crds: third-party\n" + pools})
		Expect(run(dir, "validate").Code).To(Equal(1))
		Expect(runOK(dir, "vendor-crds", "overlays/eu", "--from", server+"/{version}").Stdout).To(Equal("wrote third-party/v3.32.1/crds.yaml\n"))
		runOK(dir, "validate")
	})

	It("serves the native clusters of a fleet that has a Gardener file, and names that", func() {
		writeFiles(dir, map[string]string{us: "{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Network, spec: {type: calico, podCIDR: 10.1.0.0/16}}"})
		const refusal = us + ": spec.crds: cannot be set in a Gardener file"
		Expect(run(dir, "vendor-crds", "overlays/us", "--from", server+"/{version}")).To(And(HaveField("Code", 1), HaveField("Stderr", HavePrefix(refusal))))
		Expect(runOK(dir, "vendor-crds", "--from", server+"/{version}").Stderr).To(HavePrefix("warning: " + refusal))
		Expect(filesBelow(dir)).To(HaveKeyWithValue(eu, ContainSubstring(setting)))
	})

	It("gives a cluster with native CRDs those, and never the others", func() {
		native := crdFileFor(crds.Variant{Version: "v3.32.1", API: v1alpha1.DatastoreAPINative})
		source := GinkgoT().TempDir()
		writeFiles(source, map[string]string{"crds.yaml": crdFileOf("v3.32.1"), "v3_projectcalico_org.yaml": native})
		writeFiles(dir, map[string]string{eu: head + newer + pools, us: head + newer + "  datastore: {api: projectcalico.org/v3}\n" + pools})
		Expect(run(dir, "vendor-crds", "overlays/us", "--from", filepath.Join(source, "crds.yaml")).Stderr).To(ContainSubstring("manifests/v3_projectcalico_org.yaml"))
		runOK(dir, "vendor-crds", "--from", filepath.Join(source, "{file}"))
		Expect(filesBelow(dir)).To(And(HaveKey("crds/v3.32.1/crds.yaml"), HaveKeyWithValue("crds/v3.32.1/v3_projectcalico_org.yaml", native)))
		Expect(runOK(dir, "render", "overlays/us").Stdout).NotTo(ContainSubstring("crd.projectcalico.org/v1"))
	})

	It("puts them where --dir says, but not outside the repository", func() {
		writeFiles(dir, map[string]string{".git/HEAD": ""})
		runOK(dir, "vendor-crds", "--from", server+"/{version}", "--dir", "vendor/calico")
		Expect(filesBelow(dir)).To(And(HaveKey("vendor/calico/v3.31.7/crds.yaml"), HaveKeyWithValue(eu, ContainSubstring("crds: ../../vendor/calico\n"))))
		Expect(run(dir, "vendor-crds", "--from", server+"/{version}", "--dir", GinkgoT().TempDir()).Stderr).To(ContainSubstring("leaves the repository"))
	})

	It("takes Calico's own files without a warning", func() {
		upstream := os.Getenv("CALICO_UPSTREAM_DATA")
		if upstream == "" {
			Skip("CALICO_UPSTREAM_DATA is not set")
		}
		writeFiles(dir, map[string]string{us: head + newer + pools})
		Expect(runOK(dir, "vendor-crds", "--from", filepath.Join(upstream, "calico-{version}", "crds.yaml")).Stderr).To(BeEmpty())
		runOK(dir, "validate")
		Expect(run(dir, "vendor-crds", "overlays/eu", "--from", filepath.Join(upstream, "calico-v3.31.7", "calico-typha.yaml")).Stderr).To(ContainSubstring("is not a CRD"))
	})

	DescribeTable("refuses a wrong source, writes nothing, and shows no credential", func(path, want string) {
		before := filesBelow(dir)
		out := run(dir, "vendor-crds", "--timeout", map[bool]string{true: "200ms", false: "1m"}[path == "/stall"],
			"--from", strings.Replace(server, "://", "://me:hunter2@", 1)+path+"?token=hunter2")
		Expect(out.Code).To(Equal(1))
		Expect(out.Stderr).To(And(ContainSubstring(want), Not(ContainSubstring("hunter2"))))
		Expect(filesBelow(dir)).To(Equal(before))
	},
		Entry("another release", "/v3.32.1", "is not the file of v3.31.7, but that of v3.32.1"),
		Entry("a web page", "/page", "not a page that shows it"),
		Entry("a missing file", "/missing", "404 Not Found"),
		Entry("an endless file", "/huge", "is larger than 8 MiB"),
		Entry("a server that stalls", "/stall", "not finished after 200ms"),
	)

	It("refuses an older release that has the same kinds", func() {
		writeFiles(dir, map[string]string{"old.yaml": strings.Replace(crdFileOf("v3.31.7"), `"natOutgoingExclusions"`, `"other"`, 1)})
		Expect(run(dir, "vendor-crds", "--from", "old.yaml").Stderr).To(ContainSubstring("its FelixConfiguration lacks natOutgoingExclusions"))
	})
})
