package scaffold

import (
	"cmp"
	"errors"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
)

// newCluster is a cluster's first file.
type newCluster struct {
	Cluster
	guessesRange, startsApprovals bool
}

// cluster leaves out of the file what its profiles set.
func (r Repository) cluster(name string) (newCluster, error) {
	f, err := r.readExisting(name)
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
func (r Repository) calicoSettings(f existingRepo) (own v1alpha1.NetworkConfigSpec, err error) {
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
	own.IPPools = assignRanges(own.IPPools, f.inherited.IPPools, len(r.PodCIDRs) > 0)
	if len(f.inherited.Cluster.PodCIDRs) == 0 {
		for _, pool := range own.IPPools {
			own.Cluster.PodCIDRs = append(own.Cluster.PodCIDRs, pool.CIDR)
		}
	}
	if f.inherited.Traffic == nil {
		own.Traffic = &v1alpha1.Traffic{}
	}
	return own, nil
}

// assignRanges gives each range to the profile's pool of its family, or to one without a range, and leaves the rest of that pool alone.
func assignRanges(own, inherited []v1alpha1.IPPool, areAskedFor bool) []v1alpha1.IPPool {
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
