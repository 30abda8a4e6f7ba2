package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
)

const (
	commentMarker = "<!-- calico-gitops plan -->"
	workflowFile  = ".github/workflows/calico-gitops.yml"
	forgeToken    = "forge-token"
)

type forgeUser struct {
	ID    int    `json:"id"`
	Login string `json:"login"`
}

// forgeComment has the fields of both GitHub's comments and GitLab's notes.
type forgeComment struct {
	ID     int       `json:"id"`
	Body   string    `json:"body"`
	User   forgeUser `json:"user"`
	Author forgeUser `json:"author"`
}

// mockForge serves the comments of pull request 7, as GitHub and as GitLab.
type mockForge struct {
	sync.Mutex
	url      string
	comments []forgeComment
}

var forgeBot = forgeUser{ID: 1, Login: "github-actions[bot]"}

// newMockForge starts with more than a page of other people's comments, which imitate ours.
func newMockForge() *mockForge {
	f, other := &mockForge{}, forgeUser{ID: 2, Login: "someone"}
	for id := range 120 {
		f.comments = append(f.comments, forgeComment{ID: id, Body: commentMarker, User: other, Author: other})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(forgeBot) })
	for _, list := range []string{"/repos/o/r/issues/7/comments", "/projects/3/merge_requests/7/notes"} {
		mux.HandleFunc("GET "+list, f.list)
		mux.HandleFunc("POST "+list, f.save)
	}
	mux.HandleFunc("PATCH /repos/o/r/issues/comments/{id}", f.save)
	mux.HandleFunc("PUT /projects/3/merge_requests/7/notes/{id}", f.save)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.Lock()
		defer f.Unlock()
		if r.Header.Get("Authorization") != "Bearer "+forgeToken && r.Header.Get("Private-Token") != forgeToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	DeferCleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *mockForge) list(w http.ResponseWriter, r *http.Request) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	_ = json.NewEncoder(w).Encode(f.comments[min((page-1)*size, len(f.comments)):min(page*size, len(f.comments))])
}

func (f *mockForge) save(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		id = len(f.comments)
		f.comments = append(f.comments, forgeComment{ID: id, User: forgeBot, Author: forgeBot})
	}
	if f.comments[id].User != forgeBot || json.NewDecoder(r.Body).Decode(&f.comments[id]) != nil {
		w.WriteHeader(http.StatusForbidden)
	}
}

func (f *mockForge) ours() []string {
	f.Lock()
	defer f.Unlock()
	var bodies []string
	for _, comment := range f.comments {
		if comment.User == forgeBot {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

// runScript runs a job's script with the binary on PATH, and returns its exit code.
func runScript(dir, shell, script string, env ...string) int {
	GinkgoHelper()
	bin := GinkgoT().TempDir()
	Expect(os.Symlink(binary, filepath.Join(bin, "calico-gitops"))).To(Succeed())
	words := strings.Fields(shell)
	cmd := exec.Command(words[0], append(words[1:], "-c", script)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, GinkgoWriter, GinkgoWriter
	cmd.Env = append(env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+bin)
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

type githubWorkflow struct {
	On          map[string]any
	Permissions map[string]string
	Jobs        map[string]struct {
		If               string
		Permissions, Env map[string]string
		Steps            []struct{ Name, Uses, Run string }
	}
}

func workflowIn(dir string) (workflow githubWorkflow) {
	GinkgoHelper()
	Expect(yaml.Unmarshal([]byte(filesBelow(dir)[workflowFile]), &workflow)).To(Succeed())
	return workflow
}

// runGitHubJobs runs every step but those that install, and returns the plan job's exit code.
func runGitHubJobs(dir, api string) int {
	GinkgoHelper()
	const shell = "bash -eo pipefail"
	workflow, temp, code := workflowIn(dir), GinkgoT().TempDir(), 0
	for _, step := range workflow.Jobs["plan"].Steps {
		if step.Run != "" && step.Name != "Install" {
			code = max(code, runScript(dir, shell, step.Run, "GITHUB_BASE_REF=main", "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+temp+"/output", "GITHUB_STEP_SUMMARY="+temp+"/summary"))
		}
	}
	Expect(filesBelow(temp)["summary"]).To(HavePrefix(commentMarker))
	plan := strings.TrimSpace(strings.TrimPrefix(filesBelow(temp)["output"], "plan="))
	Expect(runScript(temp, shell, workflow.Jobs["comment"].Steps[0].Run,
		"GITHUB_API_URL="+api, "GITHUB_REPOSITORY=o/r", "NUMBER=7", "TOKEN="+forgeToken, "PLAN="+plan)).To(BeZero())
	return code
}

func runGitLabJobs(dir, api string) int {
	GinkgoHelper()
	var jobs map[string]struct{ Script []string }
	Expect(yaml.Unmarshal([]byte(filesBelow(dir)[".gitlab/calico-gitops.yml"]), &jobs)).To(Succeed())
	code := runScript(dir, "sh -e", jobs["calico-gitops plan"].Script[0], "CI_MERGE_REQUEST_DIFF_BASE_SHA=origin/main")
	Expect(runScript(dir, "sh -e", jobs["calico-gitops comment"].Script[0],
		"CI_API_V4_URL="+api, "CI_MERGE_REQUEST_PROJECT_ID=3", "CI_MERGE_REQUEST_IID=7", "CALICO_GITOPS_TOKEN="+forgeToken)).To(BeZero())
	return code
}

func needPrograms(names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Skip(name + " is not on PATH")
		}
	}
}

var _ = Describe("the CI that init writes", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	It("passes actionlint", func() {
		needPrograms("actionlint")
		runOK(dir, "init", "--offline", "--ci", "github")
		out, err := exec.Command("actionlint", filepath.Join(dir, workflowFile)).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))
	})

	It("lets only a job that never sees the pull request write, and never for a fork", func() {
		runOK(dir, "init", "--offline", "--ci", "github")
		workflow := workflowIn(dir)
		Expect(slices.Collect(maps.Keys(workflow.On))).To(ConsistOf("pull_request"))
		Expect(workflow.Permissions).To(And(Not(BeNil()), BeEmpty()))
		Expect(workflow.Jobs).To(HaveLen(2))
		Expect(workflow.Jobs["plan"].Permissions).To(Equal(map[string]string{"contents": "read"}))
		comment := workflow.Jobs["comment"]
		Expect(comment.Permissions).To(Equal(map[string]string{"pull-requests": "write"}))
		Expect(comment.If).To(ContainSubstring("head.repo.full_name == github.repository"))
		Expect(comment.Steps).To(HaveEach(HaveField("Uses", "")))
		Expect(slices.Concat(comment.Steps, workflow.Jobs["plan"].Steps)).To(HaveEach(HaveField("Run", Not(ContainSubstring("${{")))))
	})

	DescribeTable("keeps one comment up to date, and fails as the plan does", func(service string, runJobs func(dir, api string) int) {
		needPrograms("bash", "git", "curl", "jq", "gzip")
		const file = "overlays/eu/networkconfig.yaml"
		runOK(dir, "init", "--offline", "--cluster", "eu", "--ci", service)
		Expect(runScript(dir, "sh -e", "git init -q; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm Start; git update-ref refs/remotes/origin/main HEAD")).To(BeZero())
		forge, start := newMockForge(), filesBelow(dir)[file]
		push := func(line string, code int, want string) {
			GinkgoHelper()
			writeFiles(dir, map[string]string{file: fmt.Sprintf("%s  %s\n", start, line)})
			Expect(runJobs(dir, forge.url)).To(Equal(code))
			Expect(forge.ours()).To(ConsistOf(And(HavePrefix(commentMarker), ContainSubstring(want))))
		}
		push("mtu: 1400", 2, "disruptive")
		push("typha: {enabled: false}", 0, "typha")
		push("mtu: wide", 1, "mtu")
		Expect(runScript(dir, "sh -e", "git update-ref -d refs/remotes/origin/main")).To(BeZero())
		push("mtu: 1400", 1, "No plan could be made")
	},
		Entry("on GitHub", "github", runGitHubJobs),
		Entry("on GitLab", "gitlab", runGitLabJobs),
	)
})

// installScripts finds the script that installs us, and its variables, in the files of each service.
var installScripts = map[string]func(dir string) (script string, variables map[string]string){
	"github": func(dir string) (string, map[string]string) {
		job := workflowIn(dir).Jobs["plan"]
		return job.Steps[1].Run + `PATH=$(cat "$GITHUB_PATH"):$PATH`, job.Env
	},
	"gitlab": func(dir string) (string, map[string]string) {
		var jobs map[string]struct {
			Before    []string `yaml:"before_script"`
			Variables map[string]string
		}
		Expect(yaml.Unmarshal([]byte(filesBelow(dir)[".gitlab/calico-gitops.yml"]), &jobs)).To(Succeed())
		job := jobs["calico-gitops plan"]
		return job.Before[len(job.Before)-1], job.Variables
	},
}

var _ = DescribeTable("CI runs the build that it is given, and no other", func(service string) {
	needPrograms("curl", "tar", "sha256sum")
	build := GinkgoT().TempDir()
	Expect(runScript(build, "sh -e", `printf '#!/bin/sh\nexit 42\n' >calico-gitops; chmod +x calico-gitops; tar -czf a.tar.gz calico-gitops; sha256sum a.tar.gz >sum`)).To(BeZero())
	server := httptest.NewServer(http.FileServer(http.Dir(build)))
	DeferCleanup(server.Close)
	install := func(flags ...string) (code int, warnings string) {
		dir := GinkgoT().TempDir()
		warnings = runOK(dir, append([]string{"init", "--offline", "--ci", service}, flags...)...).Stderr
		script, variables := installScripts[service](dir)
		env := []string{"GITHUB_PATH=" + dir + "/path", "TMPDIR=" + dir}
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
		// These stand in for the programs that read a registry.
		const registry = `docker() { [ "$1" = create ] || cp "$BUILD/calico-gitops" "$3"; }; crane() { gzip -dc "$BUILD/a.tar.gz"; }` + "\n"
		return runScript(dir, "sh -e", registry+script+"\ncalico-gitops", append(env, "BUILD="+build)...), warnings
	}
	archive, sum := "--ci-archive="+server.URL+"/a.tar.gz", filesBelow(build)["sum"][:64]
	for want, flags := range map[int][][]string{
		42: {{archive, "--ci-sha256", sum}, {"--ci-image", "registry.example.com/calico-gitops@sha256:" + sum}},
		1:  {{archive, "--ci-sha256", strings.Repeat("0", 64)}, nil},
	} {
		for _, given := range flags {
			code, warnings := install(given...)
			Expect(code).To(Equal(want), "%v", given)
			Expect(strings.Contains(warnings, "no build of calico-gitops is published")).To(Equal(given == nil))
		}
	}
	Expect(run(build, "init", "--offline", "--ci", service, "--ci-image", "registry.example.com/calico-gitops:latest").Stderr).To(ContainSubstring("is not pinned"))
}, Entry(nil, "github"), Entry(nil, "gitlab"))
