// Package fleet finds the clusters on this machine, checks them, and sums up their settings.
package fleet

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

// Cluster is one row. An invalid cluster has errors in place of settings.
type Cluster struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
	// ImageVersion is the release that calico-node's rendered image names, if the cluster renders and its tag names one.
	ImageVersion string                   `json:"imageVersion,omitempty"`
	OutOfSupport bool                     `json:"outOfSupport,omitempty"`
	Provider     v1alpha1.Provider        `json:"provider,omitempty"`
	Chart        string                   `json:"chart,omitempty"`
	Datastore    v1alpha1.DatastoreType   `json:"datastore,omitempty"`
	Backend      v1alpha1.Backend         `json:"backend,omitempty"`
	IPAM         v1alpha1.IPAM            `json:"ipam,omitempty"`
	Pools        []Pool                   `json:"pools,omitempty"`
	Dataplane    v1alpha1.Dataplane       `json:"dataplane,omitempty"`
	WireGuard    bool                     `json:"wireguard"`
	AutoScaling  v1alpha1.AutoScalingMode `json:"autoScaling,omitempty"`
	Errors       diag.List                `json:"errors,omitempty"`
}

// Pool is one of a cluster's ranges.
type Pool struct {
	Name          string                 `json:"name"`
	CIDR          string                 `json:"cidr"`
	Encapsulation v1alpha1.Encapsulation `json:"encapsulation"`
	Disabled      bool                   `json:"disabled"`
}

// Describe loads a cluster.
func Describe(location Location) Cluster {
	dir := location.Name
	config, err := netconfig.Load(location.Tree, dir)
	if err != nil {
		return Cluster{Name: path.Base(dir), Path: dir, Errors: location.Relative(diag.From(err))}
	}
	spec := config.Spec
	if spec.Provider == v1alpha1.ProviderCustom {
		return Cluster{Name: path.Base(dir), Path: dir, Provider: spec.Provider, Chart: spec.Custom.Chart}
	}
	cluster := Cluster{
		Name: path.Base(dir), Path: dir, Version: spec.Version,
		Provider: spec.Provider, Datastore: spec.Datastore.Type, Backend: spec.Backend,
		IPAM: spec.IPAM, Dataplane: spec.Dataplane, WireGuard: spec.WireGuard.Enabled, AutoScaling: spec.AutoScaling.Mode,
	}
	// A patch may have set another image. What keeps a cluster from rendering is for validate to report.
	if rendered, err := render.Lenient(location.Tree, dir); err == nil {
		cluster.ImageVersion = plan.Observe(rendered.Objects).Images["node"]
	}
	cluster.OutOfSupport = calico.IsOutOfSupport(cluster.runningVersion())
	for _, pool := range spec.IPPools {
		cluster.Pools = append(cluster.Pools, Pool{pool.Name, pool.CIDR, pool.Encapsulation, pool.Disabled})
	}
	return cluster
}

// WriteTable writes one line a cluster. Clusters that share a name go by their paths.
func WriteTable(w io.Writer, clusters []Cluster) error {
	uses := map[string]int{}
	for _, cluster := range clusters {
		uses[cluster.Name]++
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tVERSION\tENCAPSULATION\tPOOLS\tBACKEND\tDATAPLANE\tAUTOSCALING\tNOTE")
	for _, cluster := range clusters {
		name := cluster.Name
		if uses[name] > 1 {
			name = cluster.Path
		}
		fmt.Fprintf(table, "%s\t%s\n", diag.OneLine(name), strings.Join(cluster.cells(), "\t"))
	}
	return table.Flush()
}

func (c Cluster) cells() []string {
	if len(c.Errors) > 0 {
		return []string{"invalid", "-", "-", "-", "-", "-", "-"}
	}
	if c.Provider == v1alpha1.ProviderCustom {
		return []string{"-", "-", "-", "-", "-", "-", "another CNI, from " + diag.OneLine(cmp.Or(c.Chart, "manifests"))}
	}
	var encapsulations, ranges []string
	for _, pool := range c.Pools {
		if !slices.Contains(encapsulations, string(pool.Encapsulation)) {
			encapsulations = append(encapsulations, string(pool.Encapsulation))
		}
		if pool.Disabled {
			pool.CIDR += "(disabled)"
		}
		ranges = append(ranges, pool.CIDR)
	}
	if c.Provider == v1alpha1.ProviderCanal {
		encapsulations = []string{"flannel"}
	}
	encapsulation := strings.Join(encapsulations, ",")
	if c.WireGuard {
		encapsulation += "+WireGuard"
	}
	return []string{c.runningVersion(), encapsulation, strings.Join(ranges, ","), string(c.Backend), string(c.Dataplane), string(c.AutoScaling), c.note()}
}

func (c Cluster) runningVersion() string { return cmp.Or(c.ImageVersion, c.Version) }

func (c Cluster) note() string {
	var notes []string
	if c.OutOfSupport {
		notes = append(notes, "out of support")
	}
	switch c.ImageVersion {
	case c.Version:
	case "":
		notes = append(notes, "the image's version is not known")
	default:
		notes = append(notes, "spec.version is "+c.Version)
	}
	return cmp.Or(strings.Join(notes, "; "), "-")
}
