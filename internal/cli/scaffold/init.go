package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// What a first cluster gets where the user does not choose.
const (
	DefaultCluster = "default"
	DefaultPodCIDR = "10.244.0.0/16"
)

const approvalsDir = "approvals"

// Repository says what Init writes. Every field but Dir may be empty.
type Repository struct {
	Dir      string
	Cluster  string
	PodCIDRs []string
	Version  string
	// Extends holds paths on this machine.
	Extends []string
	// CI is github or gitlab.
	CI    string
	Build Build
}

// Init starts a repository, or adds what an existing one lacks. Of the files
// that are there, it changes only the schema.
func (w Writer) Init(ctx context.Context, r Repository) error {
	if r.CI = strings.ToLower(r.CI); r.CI != "" && r.CI != "github" && r.CI != "gitlab" {
		return fmt.Errorf("--ci: %s is not supported; use github or gitlab", diag.Quote(r.CI))
	}
	if err := r.Build.check(r.CI); err != nil {
		return err
	}
	name := cmp.Or(r.Cluster, DefaultCluster)
	if len(validation.IsValidLabelValue(name)) > 0 {
		return fmt.Errorf("--cluster: %s cannot name a cluster; use up to 63 letters, digits, '-', '_' and '.', such as prod-eu", diag.Quote(name))
	}
	if err := r.checkDir(); err != nil {
		return err
	}
	cluster, err := r.cluster(name)
	if err != nil {
		return err
	}
	dir := filepath.Join(r.Dir, localfile.Overlays, name)
	file, exists := ClusterFile(dir)
	switch asked := len(r.PodCIDRs)+len(r.Extends) > 0 || r.Version != ""; {
	case exists:
		hint := ""
		if asked {
			hint = "--pod-cidr, --version and --extends apply only to a new cluster"
		}
		w.printAction("kept", file, hint)
		err = w.write(r.Dir, SchemaFile, netconfig.JSONSchema())
	case r.Cluster == "" && hasClusters(r.Dir):
		if asked {
			return errors.New("--cluster: is needed, as the repository has clusters already; name the new one")
		}
		err = w.write(r.Dir, SchemaFile, netconfig.JSONSchema())
	default:
		err = w.writeNew(ctx, r, dir, cluster)
	}
	if err != nil || r.CI == "" {
		return err
	}
	return w.ci(r)
}

// checkDir refuses to start a second overlays/ among the clusters of the first.
func (r Repository) checkDir() error {
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return err
	}
	if _, isCluster := ClusterFile(dir); isCluster {
		dir = filepath.Dir(dir)
	}
	if filepath.Base(dir) != localfile.Overlays || !hasClusters(dir) || localfile.Exists(filepath.Join(r.Dir, localfile.Overlays)) {
		return nil
	}
	top, err := localfile.Rel(".", filepath.Dir(dir))
	if err != nil {
		return err
	}
	return diag.Problem{Position: diag.Position{File: r.Dir},
		Message: "is among the clusters, and init writes beside " + localfile.Overlays + "/",
		Fix:     "name that directory: calico-gitops init " + top}
}

func hasClusters(dir string) bool {
	clusters, _ := netconfig.Discover(repo.FS(os.DirFS(dir)), ".")
	return len(clusters) > 0
}

func (w Writer) writeNew(ctx context.Context, r Repository, dir string, cluster newCluster) error {
	if err := w.WriteCluster(ctx, r.Dir, dir, cluster.Cluster); err != nil {
		return err
	}
	if cluster.guessesRange {
		fmt.Fprintf(w.Warnings, "The pod range is %s. Change it if the cluster has another. If Calico runs there already, use import cluster.\n", DefaultPodCIDR)
	}
	if !cluster.startsApprovals || localfile.Exists(filepath.Join(r.Dir, approvalsDir)) {
		return nil
	}
	// Git keeps no empty directory.
	readme, err := execute("approvals.md", nil)
	if err != nil {
		return err
	}
	return w.write(r.Dir, approvalsDir+"/README.md", readme)
}
