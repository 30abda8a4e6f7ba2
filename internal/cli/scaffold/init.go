package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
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

// newCluster is a cluster's first file.
type newCluster struct {
	Cluster
	guessesRange, startsApprovals bool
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

// cluster leaves out of the file what its profiles set.
func (r Repository) cluster(name string) (newCluster, error) {
	f, err := r.fleet(name)
	if err != nil {
		return newCluster{}, err
	}
	own, err := r.calicoSettings(f)
	if err != nil {
		return newCluster{}, err
	}
	own.Extends = f.extends
	if f.inherited.ApprovalsFrom == "" {
		own.ApprovalsFrom = "../../" + approvalsDir
	}
	content, err := execute("cluster.yaml", struct {
		APIVersion string
		v1alpha1.NetworkConfigSpec
	}{v1alpha1.GroupVersion.String(), own})
	if err != nil {
		return newCluster{}, err
	}
	config, err := f.check(content)
	if err != nil {
		return newCluster{}, err
	}
	return newCluster{
		Cluster:      Cluster{Content: content, Spec: config.Spec},
		guessesRange: len(r.PodCIDRs) == 0 && len(own.IPPools) > 0, startsApprovals: own.ApprovalsFrom != "",
	}, nil
}

// calicoSettings returns what the new file says of Calico: nothing, if its profiles choose another CNI.
func (r Repository) calicoSettings(f fleet) (own v1alpha1.NetworkConfigSpec, err error) {
	if f.inherited.Provider == v1alpha1.ProviderCustom {
		if len(r.PodCIDRs) > 0 || r.Version != "" {
			return own, errors.New("--pod-cidr and --version have no effect, since the profile's provider is custom; leave them out, and use spec.custom")
		}
		return own, nil
	}
	if own, err = r.settings(cmp.Or(r.Version, f.inherited.Version, f.version(), calico.DefaultVersion())); err != nil {
		return own, err
	}
	if own.Version == f.inherited.Version {
		own.Version = ""
	}
	own.IPPools = overInherited(own.IPPools, f.inherited.IPPools, len(r.PodCIDRs) > 0)
	if f.inherited.Traffic == nil {
		own.Traffic = &v1alpha1.Traffic{}
	}
	return own, nil
}

// overInherited gives each range to the profile's pool of its family, or to one without a range, and leaves the rest of that pool alone.
func overInherited(own, inherited []v1alpha1.IPPool, areAskedFor bool) []v1alpha1.IPPool {
	lacksRange := func(pool v1alpha1.IPPool) bool { return pool.CIDR == "" }
	if !areAskedFor && len(inherited) > 0 && !slices.ContainsFunc(inherited, lacksRange) {
		return nil
	}
	free := slices.Clone(inherited)
	for i, pool := range own {
		fits := func(other v1alpha1.IPPool) bool {
			return lacksRange(other) || calico.IsIPv6(other.CIDR) == calico.IsIPv6(pool.CIDR)
		}
		if j := slices.IndexFunc(free, fits); j >= 0 {
			own[i] = v1alpha1.IPPool{Name: free[j].Name, CIDR: pool.CIDR}
			free = slices.Delete(free, j, j+1)
		}
	}
	return own
}

// settings returns the version and the pools, checked as an import is so that errors name the flags.
func (r Repository) settings(version string) (spec v1alpha1.NetworkConfigSpec, err error) {
	draft := importer.NewDraft("")
	draft.Set("version", version, importer.Origin{Name: "--version"})
	cidrs := r.PodCIDRs
	if len(cidrs) == 0 {
		cidrs = []string{DefaultPodCIDR}
	}
	taken := map[string]bool{}
	for _, cidr := range cidrs {
		name := calico.DefaultPoolName(calico.IsIPv6(cidr))
		if taken[name] {
			return spec, errors.New("--pod-cidr: takes one range of each IP family; add further pools to the file")
		}
		taken[name] = true
		draft.Append("ipPools", map[string]string{"name": name, "cidr": cidr}, importer.Origin{Name: "--pod-cidr"})
	}
	result, err := draft.Finish()
	if err != nil {
		return spec, err
	}
	return v1alpha1.NetworkConfigSpec{Version: result.Spec.Version, IPPools: result.Spec.IPPools}, nil
}
