package plan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// These conditions are for Services and Deployments that users add, or patch.

func changesOwn(kind string) condition {
	return func(d *difference) bool { return d.id.Kind == kind && (d.before.Own || d.after.Own) && !sameContent(d) }
}

// cutsService holds for a Service that goes, or changes by more than a new port.
func cutsService(d *difference) bool {
	var was, now corev1.Service
	decode(d.before, &was)
	decode(d.after, &now)
	losesPort := slices.ContainsFunc(was.Spec.Ports, func(port corev1.ServicePort) bool { return !slices.Contains(now.Spec.Ports, port) })
	was.Spec.Ports, now.Spec.Ports = nil, nil
	return d.removed() || modified(d) && (losesPort || !reflect.DeepEqual(was.Spec, now.Spec))
}

// reachesNode holds for pods that can change their node's network, or take one of its ports.
func reachesNode(d *difference) bool {
	return workloadOf(d.before).reachesNode() || workloadOf(d.after).reachesNode()
}

// patchesWayToNode holds when one of Calico's Deployments gets a port of the node, or runs another program with access to it.
func patchesWayToNode(d *difference) bool {
	if !d.id.Is(manifest.Deployment) || !modified(d) || d.upgrading() || d.live[d.id] {
		return false
	}
	was, now := workloadOf(d.before), workloadOf(d.after)
	// On the host's network, a host port only guides the scheduler.
	redirectsPort := !now.pod().HostNetwork && slices.ContainsFunc(now.ports(), func(port corev1.ContainerPort) bool {
		return port.HostPort != 0 && !slices.Contains(was.ports(), port)
	})
	runsOtherProgram := slices.ContainsFunc(now.containers(), func(c corev1.Container) bool {
		before := was.container(c.Name)
		return before.Name == "" || !runsSameProgram(before, c)
	})
	return redirectsPort || runsOtherProgram && now.reachesNode()
}

func (w *workload) reachesNode() bool {
	isPrivileged := func(c corev1.Container) bool {
		return c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false)
	}
	writesToHost := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool {
			return !mount.ReadOnly && slices.ContainsFunc(w.pod().Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil })
		})
	}
	hasHostPort := slices.ContainsFunc(w.ports(), func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	sharesNamespace := w.pod().HostNetwork || w.pod().HostPID
	return sharesNamespace || hasHostPort || slices.ContainsFunc(w.containers(), isPrivileged) || slices.ContainsFunc(w.containers(), writesToHost)
}

func (w *workload) ports() []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, c := range w.containers() {
		ports = append(ports, c.Ports...)
	}
	return ports
}

func (w *workload) hasPods() bool { return w.ID.Name != "" && ptr.Deref(w.Spec.Replicas, 1) > 0 }

// stopsServing holds when pods that take connections are all gone, for good or during a restart, or give up a port.
func stopsServing(d *difference) bool {
	was, now := workloadOf(d.before), workloadOf(d.after)
	if takesConnections := len(was.ports()) > 0 || d.old.hasServiceFor(was); !takesConnections || !was.hasPods() {
		return false
	}
	losesPort := slices.ContainsFunc(was.ports(), func(port corev1.ContainerPort) bool {
		return !slices.ContainsFunc(now.ports(), func(p corev1.ContainerPort) bool { return p.ContainerPort == port.ContainerPort && p.Name == port.Name })
	})
	stopsAllFirst := now.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && restartsPods(d)
	return !now.hasPods() || losesPort || stopsAllFirst
}

// joinsService holds for pods that begin to get a share of the connections to a Service that is there already.
func joinsService(d *difference) bool {
	was, now := workloadOf(d.before), workloadOf(d.after)
	return now.hasPods() && slices.ContainsFunc(d.old.serviceSelectors(d.id.Namespace), func(selector labels.Selector) bool {
		return now.isSelectedBy(selector) && !was.isSelectedBy(selector)
	})
}

// leavesService is the reverse, for pods that stay.
func leavesService(d *difference) bool {
	was, now := workloadOf(d.before), workloadOf(d.after)
	return modified(d) && slices.ContainsFunc(d.old.serviceSelectors(d.id.Namespace), func(selector labels.Selector) bool {
		return was.isSelectedBy(selector) && !now.isSelectedBy(selector)
	})
}

func (w *workload) isSelectedBy(selector labels.Selector) bool {
	return selector.Matches(labels.Set(w.Spec.Template.Labels))
}

func (v *view) hasServiceFor(w *workload) bool {
	return slices.ContainsFunc(v.serviceSelectors(w.ID.Namespace), w.isSelectedBy)
}

// serviceSelectors includes that of cluster DNS, whose Service is seldom in Git.
func (v *view) serviceSelectors(namespace string) []labels.Selector {
	if v.selectors == nil {
		v.selectors = map[string][]labels.Selector{metav1.NamespaceSystem: {labels.Set{"k8s-app": "kube-dns"}.AsSelector()}}
		for _, o := range pick(v.set, func(o manifest.Object) bool { return o.ID.Kind == "Service" }) {
			var service corev1.Service
			if decode(o, &service); len(service.Spec.Selector) > 0 {
				v.selectors[o.ID.Namespace] = append(v.selectors[o.ID.Namespace], labels.SelectorFromValidatedSet(service.Spec.Selector))
			}
		}
	}
	return v.selectors[namespace]
}

// changesWhatPoliciesSelect holds when pods get another account, or another value of a label, that a policy mentions.
func changesWhatPoliciesSelect(d *difference) bool {
	if !modified(d) {
		return false
	}
	was, now := workloadOf(d.before), workloadOf(d.after)
	words := changedKeys(was.Spec.Template.Labels, now.Spec.Template.Labels)
	if was.pod().ServiceAccountName != now.pod().ServiceAccountName {
		words = append(words, "serviceAccount", "serviceaccount")
	}
	if len(words) == 0 {
		return false
	}
	mentionsAny := func(text []byte) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
	}
	return slices.ContainsFunc(slices.Concat(d.old.set, d.new.set, d.Unmanaged), func(o manifest.Object) bool {
		// Few objects get as far as being decoded.
		if !isPolicy(o) || !mentionsAny(o.JSON) {
			return false
		}
		var policy struct{ Spec json.RawMessage }
		decode(o, &policy)
		return mentionsAny(policy.Spec)
	})
}
