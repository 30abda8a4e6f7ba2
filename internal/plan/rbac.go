package plan

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// essential names the accounts, roles and bindings without which no node works.
var essential = []string{"calico-node", "calico-cni-plugin", "canal", "canal-calico", "canal-flannel", "flannel"}

// takesAccessFromCalico holds when the node agent loses a permission, or the way to typha changes.
func takesAccessFromCalico(d *difference) bool {
	if d.id.Kind == "Service" {
		return d.id.Name == d.new.typhaService && modified(d)
	}
	// Each release brings its own rules.
	followsRelease := d.id.Kind == "ClusterRole" && modified(d) && d.upgrading()
	return slices.Contains(essential, d.id.Name) && !followsRelease && losesAccess(d)
}

// losesAccess holds when an account goes, or a cluster's role or binding grants less than it did.
func losesAccess(d *difference) bool {
	if d.from == none {
		return false
	}
	switch d.id.Kind {
	case "ServiceAccount":
		return d.removed()
	case "ClusterRoleBinding":
		before, after := accessOf(d.before), accessOf(d.after)
		return before.RoleRef.Name != after.RoleRef.Name ||
			slices.ContainsFunc(before.Subjects, func(s rbacv1.Subject) bool { return !slices.Contains(after.Subjects, s) })
	case "ClusterRole":
		// Kubernetes overwrites the rules of a role that aggregates others.
		aggregates := accessOf(d.before).AggregationRule == nil && accessOf(d.after).AggregationRule != nil
		return d.removed() || aggregates || len(lostRules(d.before, d.after)) > 0
	}
	return false
}

// access is the content of a role or a binding.
type access struct {
	Rules           []rbacv1.PolicyRule
	RoleRef         rbacv1.RoleRef
	Subjects        []rbacv1.Subject
	AggregationRule *rbacv1.AggregationRule
}

func accessOf(o manifest.Object) access {
	var a access
	decode(o, &a)
	return a
}

// lostRules returns the rules of before that grant something which after does not.
func lostRules(before, after manifest.Object) []rbacv1.PolicyRule {
	rules := accessOf(after).Rules
	return slices.DeleteFunc(accessOf(before).Rules, func(want rbacv1.PolicyRule) bool {
		for _, group := range want.APIGroups {
			for _, resource := range want.Resources {
				for _, verb := range want.Verbs {
					if !slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool { return grants(r, group, resource, verb, want.ResourceNames) }) {
						return false
					}
				}
			}
		}
		return true
	})
}

func grants(r rbacv1.PolicyRule, group, resource, verb string, names []string) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	hasNames := len(r.ResourceNames) == 0 ||
		len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(r.ResourceNames, name) })
	hasResource := has(r.APIGroups, group) && has(r.Resources, resource)
	return hasResource && has(r.Verbs, verb) && hasNames
}

// union returns the role or binding after, still granting all that before does.
func union(before, after manifest.Object) manifest.Object {
	had, has := accessOf(before), accessOf(after)
	rules := lostRules(before, after)
	subjects := slices.DeleteFunc(had.Subjects, func(s rbacv1.Subject) bool { return slices.Contains(has.Subjects, s) })
	switch {
	case len(rules) > 0:
		return edit(after, func(u *unstructured.Unstructured) { setField(u, slices.Concat(has.Rules, rules), "rules") })
	case len(subjects) > 0:
		return edit(after, func(u *unstructured.Unstructured) { setField(u, slices.Concat(has.Subjects, subjects), "subjects") })
	}
	return after
}
