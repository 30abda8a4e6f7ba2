package faults_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	spareEnabled  = "{name: spare, cidr: 10.245.0.0/16}"
	spareDisabled = "{name: spare, cidr: 10.245.0.0/16, disabled: true}"
	// missingImage is a registry from which nothing can be pulled.
	missingImage = "missing.example/"
	// refusedName is a ConfigMap that only refused commits hold.
	refusedName = "refused"
)

// settings is what the walk commits.
type settings struct {
	Encapsulation string
	MTU, CPU      int
	Typha, BIRD   bool
	Autoscaled    bool
	// Spare is a second pool, or empty.
	Spare string
	// Own has a bit for each ConfigMap of the user's, which holds Value.
	Own, Value int
	// Broken is the image, node or kube-controllers, that cannot be pulled.
	Broken    string
	Approvals []string
}

// key is equal where renders are.
func (s settings) key() string {
	s.Approvals = nil
	return fmt.Sprint(s.files())
}

func (s settings) files() map[string]string { return s.filesWith("", "") }

// filesWith takes one more line for the spec, and one more field for the first pool.
func (s settings) filesWith(line, poolField string) map[string]string {
	mode, backend := "static", "vxlan"
	if s.Autoscaled {
		mode = "cluster-proportional"
	}
	if s.BIRD || strings.HasPrefix(s.Encapsulation, "IPIP") {
		backend = "bird"
	}
	var approvals []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(s.Approvals))) {
		approvals = append(approvals, strconv.Quote(id))
	}
	own := configMap("shared", 0)
	for bit := range 4 {
		if s.Own>>bit&1 == 1 {
			own += configMap(fmt.Sprintf("own-%d", bit), s.Value)
		}
	}
	overlay := "resources: [own.yaml]\n" + harness.QuickReadiness
	if s.Broken != "" {
		overlay += fmt.Sprintf("images: [{name: quay.io/calico/%s, newName: %s%[1]s}]\n", s.Broken, missingImage)
	}
	return map[string]string{kustomization: overlay, ownFile: own, harness.File: harness.Config(
		fmt.Sprintf("ipPools: [{%sname: pods, cidr: 10.244.0.0/16, encapsulation: %s}, %s]", poolField, s.Encapsulation, s.Spare),
		"backend: "+backend,
		fmt.Sprintf("mtu: %d", cmp.Or(s.MTU, 1400)),
		fmt.Sprintf("typha: {enabled: %t}", s.Typha),
		fmt.Sprintf("autoScaling: {mode: %s, resources: {node: {cpu: %dm}}}", mode, s.CPU),
		"approvals: ["+strings.Join(approvals, ", ")+"]",
		line,
	)}
}

func broken(objects manifest.Set) bool {
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return bytes.Contains(o.JSON, []byte(missingImage)) })
}

func breakMissingImages(pod *corev1.Pod) testbed.Behaviour {
	if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return strings.HasPrefix(c.Image, missingImage) }) {
		return testbed.ImagePullBackOff
	}
	return testbed.Ready
}
