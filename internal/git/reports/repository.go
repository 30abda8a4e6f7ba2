// Package reports keeps each cluster's report under a ref of its own in a Git repository.
package reports

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	// RefPrefix is outside refs/heads, so that a report is no branch, and starts no pipeline.
	RefPrefix = "refs/reports/"
	fileName  = "report.json"
	maxSize   = 64 << 10
	// maxWaves bounds how far Earlier follows clusters that wait for others.
	maxWaves = 10
)

// Repository is where the reports are. Its maps hold the data of Secrets.
type Repository struct {
	URL         string
	Auth, Proxy map[string][]byte
	// SignWith holds this cluster's private key, and VerifyWith each cluster's public key under its name. Either may be nil.
	SignWith, VerifyWith map[string][]byte
}

func (r Repository) request() source.Request {
	return source.Request{URL: r.URL, Auth: r.Auth, Proxy: r.Proxy}
}

// Commit returns what Push sends.
func (r Repository) Commit(report v1alpha1.ClusterReport) (source.FileCommit, error) {
	if plumbing.ReferenceName(RefPrefix+report.Cluster).Validate() != nil || strings.Contains(report.Cluster, "/") {
		return source.FileCommit{}, fmt.Errorf("%s cannot name a ref; set spec.reports.cluster", diag.Quote(report.Cluster))
	}
	content, _ := json.Marshal(report) // plain data
	return source.NewFileCommit(fileName, append(content, '\n'), report.At.Time, r.SignWith)
}

// Push makes a commit the cluster's report, and returns the hash of the one before.
func (r Repository) Push(ctx context.Context, client *source.Client, cluster string, commit source.FileCommit) (replaced string, err error) {
	return client.Replace(ctx, r.request(), RefPrefix+cluster, commit)
}

// All returns every report, by the name of its cluster.
func (r Repository) All(ctx context.Context, client *source.Client) (map[string]v1alpha1.FoundReport, error) {
	return r.read(ctx, client, []string{""})
}

// Earlier returns the reports of some clusters, and of those that they come after.
func (r Repository) Earlier(ctx context.Context, client *source.Client, clusters []string) (map[string]v1alpha1.FoundReport, error) {
	all, asked := map[string]v1alpha1.FoundReport{}, map[string]bool{}
	for wave := 0; wave < maxWaves && len(clusters) > 0; wave++ {
		found, err := r.read(ctx, client, clusters)
		if err != nil {
			return nil, err
		}
		next := map[string]bool{}
		for _, name := range clusters {
			asked[name] = true
			if report, isFound := found[name]; isFound {
				all[name] = report
			}
			if after := found[name].After; after != nil {
				for _, earlier := range after.Clusters {
					next[earlier] = true
				}
			}
		}
		clusters = slices.DeleteFunc(slices.Sorted(maps.Keys(next)), func(name string) bool { return asked[name] })
	}
	return all, nil
}

// read returns the reports of the clusters whose names start with one of the prefixes.
func (r Repository) read(ctx context.Context, client *source.Client, prefixes []string) (map[string]v1alpha1.FoundReport, error) {
	refs := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		refs[i] = RefPrefix + prefix
	}
	tips, err := client.FetchTips(ctx, r.request(), refs)
	if err != nil {
		return nil, err
	}
	defer tips.Close()
	found := map[string]v1alpha1.FoundReport{}
	for _, ref := range tips.Refs() {
		name := strings.TrimPrefix(ref, RefPrefix)
		if report, err := r.decode(tips, name); err != nil {
			found[name] = v1alpha1.FoundReport{Problem: diag.Truncate(diag.OneLine(err.Error()), 200)}
		} else {
			found[name] = v1alpha1.FoundReport{ClusterReport: report}
		}
	}
	return found, nil
}

// decode's error continues a sentence about the report.
func (r Repository) decode(tips *source.Tips, name string) (report v1alpha1.ClusterReport, err error) {
	var keys map[string][]byte
	if r.VerifyWith != nil {
		// Only its own, or any cluster could speak for the canary.
		keys = map[string][]byte{name: r.VerifyWith[name], name + ".pub": r.VerifyWith[name+".pub"]}
	}
	tree, err := tips.Tree(RefPrefix+name, keys)
	if err != nil {
		return report, err
	}
	content, err := tree.ReadFile(fileName)
	switch {
	case err != nil || len(content) > maxSize || json.Unmarshal(content, &report) != nil:
		return report, errors.New("has no " + fileName + " that can be read")
	case report.Cluster != name:
		return report, errors.New("was written by " + diag.Quote(report.Cluster))
	case report.After != nil && slices.ContainsFunc(report.After.Clusters, isNoName):
		return report, errors.New("waits for a cluster that cannot exist")
	}
	return report, nil
}

func isNoName(cluster string) bool {
	return len(cluster) > 100 || plumbing.ReferenceName(RefPrefix+cluster).Validate() != nil
}

// The Git client's advice names the fields of spec.source.
var inSpec = strings.NewReplacer("spec.source.url", "spec.reports.url", "spec.source.secretRef", "spec.reports.secretRef",
	"may read the repository", "may push to the repository")

func explain(err error) string { return inSpec.Replace(err.Error()) }
