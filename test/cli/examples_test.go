package cli_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/render"
)

// The manual's yaml blocks are checked by these rules:
//   - A NetworkConfig, Network or Shoot is a cluster's file, unless a first line
//     such as "# profiles/prod.yaml" names it. Then other blocks on the page can extend it.
//   - A block with only "spec:" is laid over exampleBase, unless it has a NetworkSync's keys.
//   - The output of explain and fleet in a console block is that of the page's named files.
const exampleBase = settingsHeader + "  version: v3.31.7\n  ipPools: [{name: default-ipv4-ippool, cidr: 10.244.0.0/16}]\n"

var (
	fencedBlock  = regexp.MustCompile("(?ms)^( *)```(ya?ml|console)\n(.*?)^ *```$")
	exampleName  = regexp.MustCompile(`^# ([\w./-]+\.ya?ml)\n`)
	settingsKind = regexp.MustCompile(`(?m)^kind: *(NetworkConfig|Network|Shoot)\b`)
	topLevelKey  = regexp.MustCompile(`(?m)^\w+:`)
	syncKey      = regexp.MustCompile(`(?m)^kind: *NetworkSync\b|^  (source|drift|rollout|suspend|notify|receiver):`)
)

type fence struct {
	line           int
	language, text string
}

func fences(page string) []fence {
	data, err := os.ReadFile(page)
	if err != nil {
		panic(err)
	}
	text := string(data)
	var found []fence
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(text, -1) {
		body := strings.ReplaceAll("\n"+text[at[6]:at[7]], "\n"+text[at[2]:at[3]], "\n")[1:]
		found = append(found, fence{1 + strings.Count(text[:at[0]], "\n"), text[at[4]:at[5]], body})
	}
	return found
}

// files returns what the block adds to a repository, and which of that to load; nothing for other YAML.
func (f fence) files() (files map[string]string, main string) {
	main = "overlays/example/networkconfig.yaml"
	switch name := exampleName.FindStringSubmatch(f.text); {
	case f.language == "console" || syncKey.MatchString(f.text):
	case settingsKind.MatchString(f.text) && name != nil:
		return map[string]string{name[1]: f.text}, name[1]
	case settingsKind.MatchString(f.text):
		return map[string]string{main: f.text}, main
	case slices.Equal(topLevelKey.FindAllString(f.text, -1), []string{"spec:"}):
		return map[string]string{
			main:                             settingsHeader + "  extends: [base.yaml, fragment.yaml]\n",
			"overlays/example/base.yaml":     exampleBase,
			"overlays/example/fragment.yaml": strings.TrimSuffix(settingsHeader, "spec:\n") + f.text,
		}, main
	}
	return nil, ""
}

func repositoryOf(fileSets ...map[string]string) string {
	dir := GinkgoT().TempDir()
	for _, files := range slices.Concat(fileSets, []map[string]string{{".git/HEAD": ""}}) {
		writeFiles(dir, files)
	}
	return dir
}

func checkExample(dir, file string) error {
	tree := repo.FS(os.DirFS(dir))
	config, err := netconfig.LoadFile(tree, file)
	if !strings.HasPrefix(path.Base(file), "networkconfig.") {
		// A profile need not be complete.
		return slices.DeleteFunc(diag.From(err), func(p diag.Problem) bool { return strings.Contains(p.Message, "is required") }).Err()
	}
	if err != nil || config.Spec.Base+config.Spec.CRDs != "" || len(config.Spec.Components) > 0 {
		return err
	}
	_, err = render.Cluster(tree, path.Dir(file))
	return err
}

var _ = Describe("the manual's examples", func() {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")

	for _, page := range append(pages, readme...) {
		blocks, named := fences(page), map[string]string{}
		for _, block := range blocks {
			if files, _ := block.files(); len(files) == 1 && exampleName.MatchString(block.text) {
				maps.Copy(named, files)
			}
		}
		for _, block := range blocks {
			where := fmt.Sprintf("%s:%d", filepath.Base(page), block.line)
			switch files, main := block.files(); {
			case files != nil:
				It("has valid settings at "+where, func() { Expect(checkExample(repositoryOf(named, files), main)).To(Succeed()) })
			case block.language != "console" && syncKey.MatchString(block.text) && !strings.Contains(block.text, "\n---"):
				It("has a NetworkSync's own fields at "+where, func() {
					Expect(yaml.UnmarshalStrict([]byte(block.text), &v1alpha1.NetworkSync{})).To(Succeed())
				})
			case len(named) > 0 && (strings.HasPrefix(block.text, "$ calico-gitops explain") || strings.HasPrefix(block.text, "$ calico-gitops fleet")):
				It("shows real output at "+where, func() {
					dir := repositoryOf(named)
					for _, session := range strings.Split(block.text, "$ calico-gitops ")[1:] {
						args, want, _ := strings.Cut(session, "\n")
						Expect(run(dir, strings.Fields(args)...)).To(Equal(result{Stdout: want}))
					}
				})
			}
		}
	}

	It("are found, and a wrong one would fail", func() {
		Expect(len(fences("../../docs/configuration.md"))).To(BeNumerically(">", 3))
		files, main := fence{language: "yaml", text: "spec:\n  mut: 1400\n"}.files()
		Expect(checkExample(repositoryOf(files), main)).To(MatchError(ContainSubstring("unknown field")))
	})
})
