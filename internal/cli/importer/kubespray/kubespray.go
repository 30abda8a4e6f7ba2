// Package kubespray imports the Calico that Kubespray installs from an inventory.
package kubespray

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/ansible"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Kubespray's groups.
const (
	controlPlane = "kube_control_plane"
	workers      = "kube_node"
	reflectors   = "calico_rr"
	members      = "k8s_cluster"
)

// cluster reads settings as the first control-plane host sees them, since
// Kubespray applies the manifests that it wrote there.
type cluster struct {
	host
	inventory *ansible.Inventory
	hostVars  map[string]ansible.Vars
	// hosts are the inventory's own: none if it lists none.
	hosts []host
}

// Import reads an inventory file or directory. extraVars are the arguments of ansible-playbook -e.
func Import(path string, extraVars []string) (*importer.Result, error) {
	inventory, err := ansible.Load(path, extraVars)
	if err != nil {
		return nil, err
	}
	c, err := newCluster(importer.NewDraft(path), inventory)
	if err != nil {
		return nil, err
	}
	if len(c.hosts) == 0 {
		c.Warn(importer.Origin{Position: diag.Position{File: path}},
			"lists no host in kube_control_plane or kube_node, so only the groups' variables were read", "")
	}
	switch plugin := c.get("kube_network_plugin"); {
	case strings.EqualFold(plugin.text(), "custom_cni"):
		c.customCNI(plugin)
		return c.Finish()
	case !strings.EqualFold(plugin.text(), "calico"):
		return nil, diag.Problem{Position: plugin.Position, Field: plugin.Name, Message: fmt.Sprintf("is %q, not calico or custom_cni", plugin.text()),
			Fix: "if the cluster runs Canal, or Calico from a manifest, use import cluster"}
	}
	c.noteOldKubespray()
	c.network()
	c.felix()
	c.bgp()
	c.workloads()
	c.listUnused()
	c.listDifferences()
	return c.Finish()
}

func newCluster(draft *importer.Draft, inventory *ansible.Inventory) (*cluster, error) {
	// Kubespray adds these memberships when it starts, and their group_vars then apply.
	for _, link := range [][2]string{{"kube-master", controlPlane}, {"kube-node", workers}, {"calico-rr", reflectors},
		{controlPlane, members}, {workers, members}, {reflectors, members}} {
		for _, name := range inventory.Hosts(link[0]) {
			inventory.AddHost(link[1], name)
		}
	}
	names := inventory.Hosts(members)
	first := slices.Concat(inventory.Hosts(controlPlane), names, []string{""})[0]
	if len(names) == 0 {
		for _, group := range []string{controlPlane, workers, members} {
			inventory.AddHost(group, first)
		}
	}
	hostVars, err := inventory.Resolve()
	if err != nil {
		return nil, err
	}
	c := &cluster{
		host:      host{Draft: draft, name: first, vars: hostVars[first], used: map[string]bool{}},
		inventory: inventory,
		hostVars:  hostVars,
	}
	for _, name := range names {
		c.hosts = append(c.hosts, c.on(name))
	}
	for _, p := range inventory.Unread {
		c.Note(importer.Origin{Position: p.Position}, p.Message, p.Fix)
	}
	for _, p := range inventory.Warnings {
		c.Warn(importer.Origin{Position: p.Position, Name: p.Field}, p.Message, p.Fix)
	}
	return c, nil
}

func (c *cluster) on(name string) host {
	return host{Draft: c.Draft, name: name, vars: c.hostVars[name], used: c.used}
}

// oldestKubernetes is the oldest minor version that Kubespray 2.32 installs.
const oldestKubernetes = 34

// noteOldKubespray finds an inventory that today's Kubespray would refuse, and whose cluster may have other defaults.
func (c *cluster) noteOldKubespray() {
	version, isSet := c.vars["kube_version"]
	if !isSet {
		return
	}
	// Since 2.28 a version has no v.
	minor, known := calico.Minor(version.Value.Value)
	if known && (minor < oldestKubernetes || strings.HasPrefix(version.Value.Value, "v")) {
		c.Note(importer.Origin{Position: version.Position, Name: "kube_version"},
			"is that of an older Kubespray, but what the inventory leaves out was read with the defaults of 2.32. "+
				"The cluster may run an older Calico and, if it was built before 2.19, IPIP and BIRD", "use import cluster, which reads what runs")
	}
}

// perHostVariables are the variables that are meant to differ between hosts.
var perHostVariables = []string{"peer_with_router", "peers", "local_as", "cluster_id", "calico_rr_id", "calico_group_id"}

// isCalicoVariable leaves out what Kubespray reads for other purposes too, such as kube_pods_subnet_ipv6.
func isCalicoVariable(name string) bool {
	for _, prefix := range []string{"calico_", "typha_", "nat_outgoing", "peer_with_"} {
		if strings.HasPrefix(strings.ToLower(name), prefix) {
			return true
		}
	}
	return name == "global_as_num" || slices.Contains(perHostVariables, name) || withoutField[name] != ""
}

// listUnused lists each Calico variable that the inventory sets and the import did not read.
func (c *cluster) listUnused() {
	seen := map[importer.Origin]bool{}
	for _, h := range append([]host{c.host}, c.hosts...) {
		for name, v := range h.vars {
			at := importer.Origin{Position: v.Position, Name: name}
			if c.used[name] || seen[at] || !isCalicoVariable(name) {
				continue
			}
			seen[at] = true
			_, known := defaults[name]
			switch {
			case withoutField[name] != "":
				c.Note(at, withoutField[name], "")
			case !known:
				c.Note(at, "is not a variable that this import knows", "check its spelling, or carry it over by hand")
			case !equal(v.Value, parseYAML(defaults[name])):
				c.Note(at, "is left out, as what it configures is not in use", "")
			}
		}
	}
}

// listDifferences lists the cluster-wide variables on which hosts disagree.
func (c *cluster) listDifferences() {
	differing := map[importer.Origin][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.used)) {
		if _, known := defaults[name]; !known || slices.Contains(perHostVariables, name) {
			continue
		}
		for _, h := range c.hosts {
			theirs, defined := h.vars[name]
			ours := c.vars[name]
			if theirs == ours || equal(h.find(name), c.find(name)) {
				continue
			}
			if !defined {
				theirs = ours
			}
			at := importer.Origin{Position: theirs.Position, Name: name}
			differing[at] = append(differing[at], h.name)
		}
	}
	for at, hosts := range differing {
		c.Note(at, fmt.Sprintf("differs between %s and %s", c.name, diag.Enumerate(hosts, 3)),
			fmt.Sprintf("the file has the value of %s, from which Kubespray applies Calico", c.name))
	}
}

// equal reports whether two values mean the same, however they are spelt.
func equal(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	truthA, okA := boolean(a.Value)
	truthB, okB := boolean(b.Value)
	sameBoolean := okA && okB && truthA == truthB
	sameValue := a.Value == b.Value || sameBoolean
	return a.Kind == b.Kind && sameValue && slices.EqualFunc(a.Content, b.Content, equal)
}
