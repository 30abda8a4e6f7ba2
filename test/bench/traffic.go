package main

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const (
	flowRuns         = 7
	appsPerNamespace = 10
	// appsPerFile keeps each file of the larger repository within the limits on one file.
	appsPerFile = 100
	// Goals for a one-rule change: milliseconds at -size, the ratio at ten times that, and the ratio to an earlier release.
	ruleGoal, ruleGrowthGoal, sharedGoal = 1000, 15, 2
)

// applications is one cluster with that many workloads, each of which a policy opens to the next in its namespace.
// The first policy allows firstPort.
func (r *rig) applications(count, firstPort int) files {
	all := files{}
	var resources []string
	for i := range count {
		namespace, client, port := i/appsPerNamespace, i-i%appsPerNamespace+(i+1)%appsPerNamespace, 8000+i%1000
		policies, workloads := fmt.Sprintf("policies/%03d.yaml", i/appsPerFile), fmt.Sprintf("workloads/%03d.yaml", i/appsPerFile)
		if i%appsPerFile == 0 {
			resources = append(resources, policies)
		}
		if i%appsPerNamespace == 0 {
			all[workloads] += fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata: {name: team-%d}\n", namespace)
		}
		all[workloads] += fmt.Sprintf(deployment, i, namespace, port)
		if i == 0 {
			port = firstPort
		}
		all[ownDir+"/"+policies] += fmt.Sprintf(applicationPolicy, i, namespace, client, port)
	}
	all[ownDir+"/kustomization.yaml"] = "resources: [" + strings.Join(resources, ", ") + "]\n"
	all[ownDir+"/networkconfig.yaml"] = r.header(versions[0]) +
		"  ipPools: [{name: pods, cidr: 10.128.0.0/14}]\n  traffic: {workloads: [../../workloads], holdCuts: All}\n"
	return all
}

const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: team-%[2]d
spec:
  selector:
    matchLabels: {app: app-%[1]d}
  template:
    metadata:
      labels: {app: app-%[1]d}
    spec:
      containers:
        - name: app
          image: registry.example.com/app-%[1]d:1.0.0
          ports: [{name: http, containerPort: %[3]d}]
`

const applicationPolicy = `---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata: {name: app-%[1]d, namespace: team-%[2]d}
spec:
  selector: app == 'app-%[1]d'
  ingress:
    - action: Allow
      protocol: TCP
      source: {selector: app == 'app-%[3]d'}
      destination: {ports: [%[4]d]}
`

// sharedPolicy is in the stored form, which every release takes.
func sharedPolicy(port int) files {
	return files{
		"components/shared/kustomization.yaml": "kind: Component\nresources: [policy.yaml]\n",
		"components/shared/policy.yaml": fmt.Sprintf(`apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata: {name: default.scrape}
spec:
  selector: all()
  types: [Ingress]
  ingress:
    - action: Allow
      protocol: TCP
      source: {selector: app == 'prometheus'}
      destination: {ports: [%d]}
`, port),
	}
}

func (r *rig) membersSharingPolicy(count int) files {
	all := r.members(count)
	for i := range count {
		all[memberDir(i)+"/networkconfig.yaml"] += "  components: [../../components/shared]\n"
	}
	maps.Copy(all, sharedPolicy(9090))
	return all
}

// changedRepo holds one commit of before, and one of after.
func (r *rig) changedRepo(before, after files) (*gitserver.Repo, error) {
	repo, err := r.newRepo(merge(r.crds, before), 0)
	if err == nil {
		_, err = repo.Commit("Move a port", after)
	}
	return repo, err
}

// planResult is what a plan must end with, and show.
type planResult struct {
	exitCode int
	text     string
}

func held(text string) planResult { return planResult{heldExitCode, text} }

// timePlan returns work that plans a repository's last commit.
func (r *rig) timePlan(binary string, repo *gitserver.Repo, want planResult, w work, into results) func(context.Context) error {
	return func(ctx context.Context) error {
		r.progress("Planning")
		took, err := command{dir: repo.Dir, args: []string{binary, "plan", "--base", "HEAD~1"}, exitCode: want.exitCode}.run(ctx)
		if err == nil && !strings.Contains(took.stdout, want.text) {
			err = fmt.Errorf("the plan lacks %q:\n%.2000s", want.text, took.stdout)
		}
		into.addUsage(w, took)
		return err
	}
}

func (r *rig) compareRuleChange(ctx context.Context) error {
	var runs []func(context.Context) error
	sizes, measured := []int{r.size, 10 * r.size}, []results{{}, {}}
	for i, size := range sizes {
		repo, err := r.changedRepo(r.applications(size, 8000), r.applications(size, 7999))
		if err != nil {
			return err
		}
		runs = append(runs, r.timePlan(r.binary, repo, held("Deployment/team-0/app-0"), planRule, measured[i]))
	}
	if err := repeat(ctx, flowRuns, runs...); err != nil {
		return err
	}
	label := func(i int) string { return fmt.Sprintf("%d policies and %[1]d workloads", sizes[i]) }
	small, large := measured[0][figure{planRule, elapsed}].median(), measured[1][figure{planRule, elapsed}].median()
	r.print(growth(label(0), measured[0], label(1), measured[1]).String())
	r.print(judge(fmt.Sprintf("A one-rule change, under %d ms", ruleGoal), small < ruleGoal) + "\n" +
		judge(fmt.Sprintf("Its ratio, at most %d", ruleGrowthGoal), large <= ruleGrowthGoal*small) + "\n")
	return nil
}

func (r *rig) compareSharedPolicy(ctx context.Context) error {
	if r.released == "" {
		r.print("There is no -released binary to compare the plan of a shared policy with.\n")
		return nil
	}
	repo, err := r.changedRepo(r.membersSharingPolicy(r.size), sharedPolicy(9091))
	if err != nil {
		return err
	}
	before, now := results{}, results{}
	err = repeat(ctx, flowRuns,
		r.timePlan(r.binary, repo, held("9090/TCP"), planShared, now), r.timePlan(r.released, repo, held("default.scrape"), planShared, before))
	if err != nil {
		return err
	}
	took := figure{planShared, elapsed}
	r.print(growth("The release", before, "This build", now).String())
	r.print(judge(fmt.Sprintf("The ratio for %d clusters, at most %d", r.size, sharedGoal),
		now[took].median() <= sharedGoal*before[took].median()) + "\n")
	return nil
}
