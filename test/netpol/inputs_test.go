package netpol_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// version is the release that enforces the admin policies in the data.
const version = "v3.31.7"

// podRange is the one that the pods in the data have. It matters, since Calico tests an ipBlock on pods' addresses too.
var podRange = netip.MustParsePrefix("172.30.0.0/16")

// input is one directory of manifests.
type input struct {
	traffic.Cluster
	// workloads lists the pods behind each of netpol-analyzer's names, such as shop/web[Deployment].
	workloads map[string][]traffic.Endpoint
	analyser  *traffic.Analyser
}

// load gives every workload a pod, so that a question can name it alone. As netpol-analyzer does, it ignores pods' addresses
// and takes a pod on the node's network for an ordinary one.
func load(directory string) input {
	GinkgoHelper()
	in := input{workloads: map[string][]traffic.Endpoint{}}
	var objects []manifest.Object
	ownerOfPod := map[endpoints.Name]string{}
	for _, u := range readObjects(directory) {
		if owners := u.GetOwnerReferences(); u.GetKind() == "Pod" && len(owners) > 0 && owners[0].Kind != "Node" {
			pod := endpoints.Name{Namespace: u.GetNamespace(), Name: u.GetName()}
			ownerOfPod[pod] = nameOf(pod.Namespace, owners[0].Name, cmp.Or(owners[0].Kind, "Pod"))
		}
		unstructured.RemoveNestedField(u.Object, "status")
		object, err := manifest.FromUnstructured(u)
		Expect(err).NotTo(HaveOccurred())
		objects = append(objects, object)
	}
	set := manifest.NewSet(objects...)
	known := endpoints.Read(set)
	known.Workloads = slices.Clone(known.Workloads)
	for i := range known.Workloads {
		w := &known.Workloads[i]
		if len(w.Pods) == 0 {
			w.Pods = []endpoints.Pod{{Name: strings.ToLower(w.Kind) + "-" + w.Name}}
		}
		for _, pod := range w.Pods {
			name, isOwned := ownerOfPod[endpoints.Name{Namespace: w.Namespace, Name: pod.Name}]
			if !isOwned {
				name = nameOf(w.Namespace, w.Name, w.Kind)
			}
			in.workloads[name] = append(in.workloads[name], traffic.Endpoint{Namespace: w.Namespace, Pod: pod.Name})
		}
		w.HostNetwork = false
	}
	in.Cluster = traffic.Cluster{Objects: set, Version: version, PodRanges: []netip.Prefix{podRange}, Known: known}
	in.analyser = traffic.New(in.Cluster)
	return in
}

func nameOf(namespace, name, kind string) string {
	return fmt.Sprintf("%s/%s[%s]", namespace, name, kind)
}

func readObjects(directory string) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, path := range dataFiles("tests", directory, "*") {
		if strings.Contains(path, "_output.") {
			continue
		}
		decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(readFile(path)), 4096)
		for {
			var document map[string]any
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			Expect(err).NotTo(HaveOccurred(), path)
			objects = append(objects, objectsIn(document)...)
		}
	}
	return objects
}

// objectsIn unpacks a list, and puts objects into the default namespace as kubectl does.
func objectsIn(document map[string]any) (objects []*unstructured.Unstructured) {
	u := &unstructured.Unstructured{Object: document}
	if items, isList := document["items"].([]any); isList {
		for _, item := range items {
			// The items of a PodList need not say that they are pods.
			typed := map[string]any{"apiVersion": u.GetAPIVersion(), "kind": strings.TrimSuffix(u.GetKind(), "List")}
			maps.Copy(typed, item.(map[string]any))
			objects = append(objects, objectsIn(typed)...)
		}
		return objects
	}
	if u.GetKind() == "" {
		return nil
	}
	if u.GetKind() == "Namespace" || strings.HasSuffix(u.GetKind(), "AdminNetworkPolicy") {
		u.SetNamespace("")
	} else if u.GetNamespace() == "" {
		u.SetNamespace("default")
	}
	return []*unstructured.Unstructured{u}
}
