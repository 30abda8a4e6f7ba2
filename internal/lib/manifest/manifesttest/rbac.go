package manifesttest

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Right is one request. An empty Name stands for every object.
type Right struct{ Verb, Group, Resource, Name string }

// Allows reports whether rules grant a right.
func Allows(rules []rbacv1.PolicyRule, right Right) bool {
	covers := func(list []string, value string) bool {
		return slices.Contains(list, value) || slices.Contains(list, "*")
	}
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		coversType := covers(rule.APIGroups, right.Group) && covers(rule.Resources, right.Resource)
		coversName := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, right.Name)
		return covers(rule.Verbs, right.Verb) && coversType && coversName
	})
}

// Rights spells rules out.
func Rights(rules []rbacv1.PolicyRule) []Right {
	var rights []Right
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						rights = append(rights, Right{verb, group, resource, name})
					}
				}
			}
		}
	}
	return rights
}

// RulesOf returns what the set's roles grant a ServiceAccount, in any namespace.
func RulesOf(set manifest.Set, namespace, account string) []rbacv1.PolicyRule {
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}
	var rules []rbacv1.PolicyRule
	for _, object := range set {
		if object.ID.Kind != "RoleBinding" && object.ID.Kind != "ClusterRoleBinding" {
			continue
		}
		binding := Decode[rbacv1.RoleBinding](object)
		if role, ok := set.Get(roleOf(binding)); ok && slices.Contains(binding.Subjects, subject) {
			rules = append(rules, Decode[rbacv1.Role](role).Rules...)
		}
	}
	return rules
}

func roleOf(binding rbacv1.RoleBinding) manifest.ID {
	id := manifest.ID{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
	if id.Kind == "Role" {
		id.Namespace = binding.Namespace
	}
	return id
}
