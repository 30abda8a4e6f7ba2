package main

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const (
	// ownDir is the cluster that the controllers run, and otherDir one that they do not.
	ownDir   = "overlays/prod"
	otherDir = "overlays/other"
	poolName = "pods"
	// maxSize is as many nodes as the pool has blocks, and as many ranges as member gives out.
	maxSize = 4096
)

var versions = []string{"v3.31.7", "v3.32.1"}

// files maps a repository's paths to their content.
type files map[string]string

func crdsFile(version string) string { return "crds/" + version + "/crds.yaml" }

func merge(all ...files) files {
	merged := files{}
	for _, f := range all {
		maps.Copy(merged, f)
	}
	return merged
}

// header starts a cluster's file.
func (r *rig) header(version string) string {
	text := "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n  version: " + version + "\n"
	if len(r.crds) > 0 {
		text += "  crds: ../../crds\n"
	}
	return text
}

// shared returns the files that the cluster under test needs beside its own.
func (r *rig) shared() files {
	shared := maps.Clone(r.crds)
	maps.DeleteFunc(shared, func(name, _ string) bool { return name != crdsFile(versions[0]) })
	return shared
}

// settings is what varies in a cluster under test.
type settings struct {
	// disableBGPExport is the pool field that changes. With no BGP it needs no approval.
	disableBGPExport bool
	// draining disables the pool, and adds another.
	draining bool
	policies int
	// revision makes each commit's file a new one, which no side can have fetched before.
	revision int
}

func (r *rig) overlay(dir string, s settings) files {
	config := r.header(versions[0]) + fmt.Sprintf("  ipPools:\n    - {name: %s, cidr: 10.128.0.0/14, disableBGPExport: %t, disabled: %t}\n",
		poolName, s.disableBGPExport, s.draining)
	if s.draining {
		config += "    - {name: next, cidr: 10.132.0.0/14}\n  approvals: ['disabled/" + poolName + ":false->true']\n"
	}
	overlay := files{dir + "/networkconfig.yaml": fmt.Sprintf("%s# Revision %d\n", config, s.revision)}
	if s.policies > 0 {
		overlay[dir+"/kustomization.yaml"], overlay[dir+"/policies.yaml"] = "resources: [policies.yaml]\n", policies(s.policies)
	}
	return overlay
}

func policies(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: app-%[1]d, namespace: default}
spec:
  selector: app == 'app-%[1]d'
  types: [Ingress]
  ingress:
    - action: Allow
      protocol: TCP
      source: {selector: client-of == 'app-%[1]d'}
      destination: {ports: [%[2]d]}
`, i, 8000+i)
	}
	return text.String()
}

func memberDir(i int) string { return fmt.Sprintf("overlays/cluster-%04d", i) }

// member is the ith cluster of a fleet. No two have the same pool, MTU or
// resources, and every tenth has a kustomization with objects and a patch of its own.
func (r *rig) member(i int, natOutgoing bool) files {
	encapsulations := []string{"VXLAN", "IPIP", "VXLANCrossSubnet", "IPIPCrossSubnet", "None"}
	modes := []string{"cluster-proportional", "static", "vpa"}
	config := r.header(versions[i%len(versions)]) + fmt.Sprintf(`  mtu: %d
  ipPools:
    - {name: pods, cidr: 10.%d.%d.0/20, encapsulation: %s, natOutgoing: %t}
  typha: {enabled: %t}
  autoScaling:
    mode: %s
    resources: {node: {cpu: %dm}}
`, 1300+i, i/16, i%16*16, encapsulations[i%len(encapsulations)], natOutgoing, i%7 != 6, modes[i%len(modes)], 100+i)
	dir := memberDir(i)
	member := files{dir + "/networkconfig.yaml": config}
	if i%10 == 9 {
		member[dir+"/policies.yaml"] = policies(3)
		member[dir+"/kustomization.yaml"] = fmt.Sprintf(`resources: [policies.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: calico-node, namespace: kube-system}
      spec: {template: {metadata: {annotations: {example.com/site: site-%d}}}}
`, i)
	}
	return member
}

func (r *rig) members(count int) files {
	all := files{}
	for i := range count {
		maps.Copy(all, r.member(i, true))
	}
	return all
}

// newRepo serves a repository whose last commit holds content, after as many earlier commits as history says.
func (r *rig) newRepo(content files, history int) (*gitserver.Repo, error) {
	repo, err := r.git.NewRepo(r.unique("fleet"))
	if err != nil {
		return nil, err
	}
	if history > 0 {
		if err := r.writeHistory(repo, history); err != nil {
			return nil, err
		}
	}
	if _, err := repo.Commit("Add the fleet", content); err != nil {
		return nil, err
	}
	// A hosting service keeps a repository in one pack.
	_, err = repo.Git("-C", repo.Bare, "repack", "-adq")
	return repo, err
}

// writeHistory makes commits that each change one of ten clusters.
func (r *rig) writeHistory(repo *gitserver.Repo, commits int) error {
	var script strings.Builder
	for i := range commits {
		name := memberDir(i%10) + "/networkconfig.yaml"
		content := fmt.Sprintf("%s# Change %d\n", r.member(i%10, true)[name], i)
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata 0\nM 644 inline %s\ndata %d\n%s\n",
			1_700_000_000+i, name, len(content), content)
	}
	load := exec.Command("git", "-C", repo.Dir, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(script.String())
	if out, err := load.CombinedOutput(); err != nil {
		return fmt.Errorf("git fast-import: %w: %s", err, out)
	}
	_, err := repo.Git("checkout", "--quiet", "--force", "main")
	return err
}
