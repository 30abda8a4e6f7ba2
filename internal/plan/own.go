package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// These conditions are for users' objects whose kind is otherwise harmless.

// claimsAddresses holds for a Service that gains an external IP, which may be a node's or any other.
func claimsAddresses(d *difference) bool {
	if d.id.Kind != "Service" {
		return false
	}
	var was, now corev1.Service
	decode(d.before, &was)
	decode(d.after, &now)
	return slices.ContainsFunc(now.Spec.ExternalIPs, func(ip string) bool { return !slices.Contains(was.Spec.ExternalIPs, ip) })
}

// choosesOtherPools holds when a namespace's new pods get their addresses elsewhere than its running ones.
func choosesOtherPools(d *difference) bool {
	if !d.id.Is(manifest.Namespace) || !modified(d) {
		return false
	}
	was, now := metadataOf(d.before), metadataOf(d.after)
	isIgnoredByCNI := func(key, _ string) bool { return !strings.HasPrefix(key, "cni.projectcalico.org/") }
	maps.DeleteFunc(was.Annotations, isIgnoredByCNI)
	maps.DeleteFunc(now.Annotations, isIgnoredByCNI)
	return !maps.Equal(was.Annotations, now.Annotations) || slices.ContainsFunc(d.new.Pools, func(pool Pool) bool {
		namespaces, err := selector.Parse(pool.NamespaceSelector)
		return err == nil && namespaces.Matches(was.Labels) != namespaces.Matches(now.Labels)
	})
}

// shadowsCalicoAPI holds for an APIService that takes over a group in which Calico keeps its data.
func shadowsCalicoAPI(d *difference) bool {
	return d.id.Is(manifest.APIService) && own(d) && !sameContent(d) && strings.HasSuffix(d.id.Name, "projectcalico.org")
}

// takesOwnGrantFromCalico holds when the node agent loses what the user has granted it, such as the right to read BGP passwords.
func takesOwnGrantFromCalico(d *difference) bool {
	if !d.before.Own || d.id.Group != rbacv1.GroupName {
		return false
	}
	if strings.HasSuffix(d.id.Kind, "Binding") {
		was, now := accessOf(d.before), accessOf(d.after)
		return was.bindsAgent() && (!now.bindsAgent() || was.RoleRef != now.RoleRef)
	}
	if !d.removed() && len(lostRules(d.before, d.after)) == 0 {
		return false
	}
	return slices.ContainsFunc(d.new.set, func(o manifest.Object) bool {
		if o.ID.Group != rbacv1.GroupName || d.id.Kind == "Role" && o.ID.Namespace != d.id.Namespace {
			return false
		}
		binding := accessOf(o)
		return binding.RoleRef.Kind == d.id.Kind && binding.RoleRef.Name == d.id.Name && binding.bindsAgent()
	})
}

func (a access) bindsAgent() bool {
	return slices.ContainsFunc(a.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && slices.Contains(essential, s.Name)
	})
}
