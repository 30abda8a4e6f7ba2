package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Site is what probes and canaries must know of the objects in force.
type Site struct {
	// Nodes are those on which the node agent is meant to run.
	Nodes []Node
	// PodSettings changes with what a pod keeps from its start: its MTU, and its pools.
	PodSettings string
	// KubernetesPoliciesOnly means that Calico's own cannot be written.
	KubernetesPoliciesOnly bool
	// API is where Calico's own are written.
	API v1alpha1.DatastoreAPI
	// FiltersVXLAN means that Felix may drop the VXLAN packets of nodes that have no tunnel address yet.
	FiltersVXLAN bool
}

// SiteOf describes a set on those nodes.
func SiteOf(set manifest.Set, nodes []Node) Site {
	network := Observe(set)
	site := Site{KubernetesPoliciesOnly: network.Datastore == v1alpha1.DatastoreEtcd, API: set.CalicoAPI(), FiltersVXLAN: network.forcesVXLAN}
	site.Nodes, _ = splitNodes(set, nodes)
	settings := []string{fmt.Sprint(network.MTU, network.IPAM, network.Dataplane)}
	for _, pool := range network.Pools {
		if pool.ServesPods() {
			settings = append(settings, pool.CIDR.String())
		}
	}
	if agent, isCustom := set.CustomAgent(); isCustom {
		// Any restart of the agent may break the setup of new pods.
		site.KubernetesPoliciesOnly, settings = true, []string{string(templateOf(agent))}
	}
	site.PodSettings = digest(settings)
	return site
}

// MeansToCutDNS reports whether an expectation says that the pods of a namespace, whatever their labels, must not reach cluster DNS.
func MeansToCutDNS(expectations []v1alpha1.Expectation, namespace string) bool {
	return slices.ContainsFunc(expectations, func(e v1alpha1.Expectation) bool {
		// The settings have been checked, and no port gives the zero value.
		from, _ := endpoints.ParseRef(e.From)
		to, _ := endpoints.ParseRef(e.To)
		ports, _ := endpoints.ParsePorts(e.Port)
		dns, _ := endpoints.ParsePorts("53/UDP")
		coversPort := e.Port == "" || ports.Protocol == dns.Protocol && ports.First <= dns.First && dns.First <= ports.Last
		return e.Verdict == v1alpha1.VerdictDeny && coversPort &&
			includes(from, namespace, nil) && includes(to, "kube-system", map[string]string{"k8s-app": "kube-dns"})
	})
}

func includes(ref endpoints.Ref, namespace string, labels map[string]string) bool {
	inNamespace := ref.Namespace == "" || ref.Namespace == namespace
	return !ref.Range.IsValid() && inNamespace && (len(ref.Labels) == 0 || maps.Equal(ref.Labels, labels))
}
