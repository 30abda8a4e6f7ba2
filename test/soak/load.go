package main

import (
	"context"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/harness"
)

// cycle is the number of commits after which their kinds repeat.
const cycle = 10

// commit pushes the nth commit. Each cycle replaces objects with ones of new names,
// restarts calico-node, turns typha off and on, is once invalid, and once changes nothing.
func (r *rig) commit(n int) (err error) {
	files := map[string]string{"README.md": strconv.Itoa(r.commits)}
	if r.commits == 0 {
		files["ballast"] = harness.Ballast()
	}
	if step := n % cycle; step != 1 {
		lines := []string{
			fmt.Sprintf("typha: {enabled: %t}", step < 5 || step > 7),
			fmt.Sprintf("autoScaling: {mode: static, resources: {node: {cpu: %dm}}}", 100+(n+cycle-3)/cycle),
		}
		if step == cycle-1 {
			lines = append(lines, "mtu: large")
		}
		files[harness.File] = harness.Config(lines...)
		files[harness.Path+"/kustomization.yaml"] = "resources: [own.yaml]\n"
		files[harness.Path+"/own.yaml"] = ownObjects(n)
	}
	r.commits++
	r.head, err = r.repo.Commit("Change the network", files)
	return err
}

// ownObjects has a kind that comes and goes, so that its watch starts and stops.
func ownObjects(n int) string {
	objects := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: soak-%d, namespace: kube-system}}\n", n)
	if n%4 == 0 {
		objects += fmt.Sprintf("---\n{apiVersion: crd.projectcalico.org/v1, kind: NetworkSet, metadata: {name: soak-%d, namespace: default}, spec: {nets: [192.0.2.0/24]}}\n", n)
	}
	return objects
}

// edits are made in turn, so that no object is edited often enough to pass for a
// fight. One without a patch deletes its object.
var edits = []struct {
	ref   harness.Ref
	patch string
}{
	{harness.Pool, `{"spec":{"natOutgoing":false}}`},
	{harness.CalicoConfig, `{"data":{"calico_backend":"none"}}`},
	{harness.KubeControllers, `{"spec":{"replicas":0}}`},
	{harness.CalicoNode, `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":7}}}}`},
	{harness.Felix, ""},
	{harness.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: "kube-system", Name: "calico-node"}, ""},
	{harness.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "calico-node"}, `{"rules":[]}`},
	{harness.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: "calico-node"}, ""},
}

func (r *rig) drift(ctx context.Context) error {
	edit := edits[r.edits%len(edits)]
	r.edits++
	if edit.patch == "" {
		// It is missing if the controller has yet to repair the last round.
		return client.IgnoreNotFound(r.cluster.Client.Delete(ctx, edit.ref.Object()))
	}
	return r.cluster.Client.Patch(ctx, edit.ref.Object(), client.RawPatch(types.MergePatchType, []byte(edit.patch)), client.FieldOwner("kubectl-edit"))
}
