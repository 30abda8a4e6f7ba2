// Package ansible reads a static Ansible inventory, and gives each host the
// variables that Ansible would. It evaluates no template and runs no script.
//
// Inventories hold passwords, so no message of this package quotes a value.
package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	// All is the group that holds every host.
	All = "all"
	// maxHosts is four times what Kubernetes supports.
	maxHosts = 20000
)

// Var is one definition of a variable.
type Var struct {
	diag.Position
	Value *yaml.Node
}

// Vars holds variables by name.
type Vars map[string]Var

type group struct {
	name     string
	parents  []*group
	children []*group
	hosts    []string
	vars     Vars
}

// Inventory is a set of hosts and groups.
type Inventory struct {
	// Unread lists the files that may hold variables and could not be read.
	Unread diag.List
	// Warnings lists the files that Ansible passes over too.
	Warnings diag.List

	dir      string
	hosts    map[string]Vars
	order    []string
	groups   map[string]*group
	extra    Vars
	problems diag.List
}

func newInventory(dir string) *Inventory {
	inv := &Inventory{dir: dir, hosts: map[string]Vars{}, groups: map[string]*group{}, extra: Vars{}}
	inv.group(All)
	return inv
}

func (inv *Inventory) fail(at diag.Position, message, fix string) {
	inv.problems = append(inv.problems, diag.Problem{Position: at, Message: message, Fix: fix})
}

func (inv *Inventory) group(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name] = &group{name: name, vars: Vars{}}
	}
	return inv.groups[name]
}

// AddHost puts a host into a group, and creates either if it is new.
func (inv *Inventory) AddHost(groupName, host string) {
	if inv.hosts[host] == nil {
		inv.hosts[host] = Vars{}
		inv.order = append(inv.order, host)
	}
	g := inv.group(groupName)
	g.hosts = append(g.hosts, host)
}

// addHosts adds every host of a pattern such as node[01:20].
func (inv *Inventory) addHosts(at diag.Position, groupName, pattern string, vars Vars) {
	hosts, err := expand(pattern)
	if err == nil && len(inv.hosts)+len(hosts) > 2*maxHosts {
		err = errTooManyHosts
	}
	if err != nil {
		inv.fail(at, err.Error(), "write a range as node[01:20] or node-[a:f]")
		return
	}
	for _, host := range hosts {
		inv.AddHost(groupName, host)
		maps.Copy(inv.hosts[host], vars)
	}
}

func (inv *Inventory) addChild(at diag.Position, parentName, childName string) {
	parent, child := inv.group(parentName), inv.group(childName)
	if childName == All || slices.Contains(walk(parent, parentsOf), child) {
		inv.fail(at, fmt.Sprintf("group %q would contain itself", childName), "remove it from these children")
		return
	}
	parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
}

func parentsOf(g *group) []*group  { return g.parents }
func childrenOf(g *group) []*group { return g.children }

// walk returns start and every group that next leads to, nearest first.
func walk(start *group, next func(*group) []*group) []*group {
	found, seen := []*group{start}, map[*group]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, g := range next(found[i]) {
			if !seen[g] {
				found, seen[g] = append(found, g), true
			}
		}
	}
	return found
}

// Hosts returns the hosts of a group and of its descendants, in Ansible's order.
func (inv *Inventory) Hosts(groupName string) []string {
	if groupName == All {
		return slices.Clone(inv.order)
	}
	if inv.groups[groupName] == nil {
		return nil
	}
	var hosts []string
	seen := map[string]bool{}
	for _, g := range walk(inv.groups[groupName], childrenOf) {
		for _, host := range g.hosts {
			if !seen[host] {
				hosts, seen[host] = append(hosts, host), true
			}
		}
	}
	return hosts
}

// Resolve reads group_vars and host_vars, and returns the variables of every host.
func (inv *Inventory) Resolve() (map[string]Vars, error) {
	groupsOf := map[string][]*group{}
	for _, g := range inv.byPrecedence() {
		for _, host := range inv.Hosts(g.name) {
			groupsOf[host] = append(groupsOf[host], g)
		}
	}
	groupFiles := inv.readVarsDir("group_vars", "group", func(name string) bool { return inv.groups[name] != nil })
	hostFiles := inv.readVarsDir("host_vars", "host", func(name string) bool { return inv.hosts[name] != nil })
	if err := inv.problems.Err(); err != nil {
		return nil, err
	}

	resolved := make(map[string]Vars, len(inv.hosts))
	for host, groups := range groupsOf {
		vars := Vars{}
		// Any group_vars file, even that of all, beats any group's variables in the inventory file.
		for _, g := range groups {
			maps.Copy(vars, g.vars)
		}
		for _, g := range groups {
			maps.Copy(vars, groupFiles[g.name])
		}
		maps.Copy(vars, inv.hosts[host])
		maps.Copy(vars, hostFiles[host])
		maps.Copy(vars, inv.extra)
		resolved[host] = vars
	}
	return resolved, nil
}

// byPrecedence orders the groups so that later ones win.
func (inv *Inventory) byPrecedence() []*group {
	depths := map[*group]int{inv.groups[All]: 0}
	var depth func(*group) int
	depth = func(g *group) int {
		if _, known := depths[g]; !known {
			deepest := 0
			for _, parent := range g.parents {
				deepest = max(deepest, depth(parent))
			}
			depths[g] = deepest + 1
		}
		return depths[g]
	}
	return slices.SortedFunc(maps.Values(inv.groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.priority(), b.priority()), cmp.Compare(a.name, b.name))
	})
}

func (g *group) priority() int {
	if v, ok := g.vars["ansible_group_priority"]; ok {
		if priority, err := strconv.Atoi(v.Value.Value); err == nil {
			return priority
		}
	}
	return 1
}
