package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
)

// The variables from which client-go takes the API server's address.
const (
	hostVariable = "KUBERNETES_SERVICE_HOST"
	portVariable = "KUBERNETES_SERVICE_PORT"
)

func controllerOf(deployment *appsv1.Deployment) *corev1.Container {
	containers := deployment.Spec.Template.Spec.Containers
	return &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "controller" }))]
}

// customize writes the options into the Deployment of config/.
func (o Options) customize(deployment *appsv1.Deployment) {
	pod, container := &deployment.Spec.Template.Spec, controllerOf(deployment)
	container.Image = cmp.Or(o.Image, version.Image(), container.Image)
	if o.Replicas > 0 {
		deployment.Spec.Replicas = &o.Replicas
	}
	if host, port, ok := splitAPIServer(o.APIServer); ok {
		container.Env = append(container.Env, corev1.EnvVar{Name: hostVariable, Value: host},
			corev1.EnvVar{Name: portVariable, Value: port})
	}
	for _, key := range o.Tolerate {
		if !tolerates(pod, key) {
			pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
		}
	}
	container.Ports = nil
	for _, p := range o.ports() {
		container.Args = slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, p.argument+"=") })
		if p.number != 0 {
			container.Args = append(container.Args, fmt.Sprintf("%s=%s:%d", p.argument, p.host, p.number))
			container.Ports = append(container.Ports, corev1.ContainerPort{
				Name:          p.name,
				ContainerPort: p.number,
				HostPort:      p.number,
				Protocol:      corev1.ProtocolTCP,
			})
		}
	}
}

// inherit fills in the flags that were left out from the Deployment that runs.
func (o Options) inherit(live *appsv1.Deployment) Options {
	container := controllerOf(live)
	// A release upgrades its own image, but does not leave a mirror for it.
	if o.Image == "" && manifest.ParseImage(container.Image).Repository != manifest.ParseImage(version.Image()).Repository {
		o.Image = container.Image
	}
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	if !o.Given("api-server") && env[hostVariable] != "" {
		o.APIServer = net.JoinHostPort(env[hostVariable], env[portVariable])
	}
	ports := map[string]int32{}
	for _, p := range container.Ports {
		ports[p.Name] = p.ContainerPort
	}
	for name, number := range map[string]*int32{"health": &o.HealthPort, "metrics": &o.MetricsPort, "webhook": &o.WebhookPort} {
		if !o.Given(name + "-port") {
			*number = ports[name]
		}
	}
	if !o.Given("tolerate") {
		for _, toleration := range live.Spec.Template.Spec.Tolerations {
			if toleration.Key != "" {
				o.Tolerate = append(o.Tolerate, toleration.Key)
			}
		}
	}
	return o
}

// dropStale removes the ports and the API address that the options no longer ask
// for. Server-side apply would keep them if kubectl had made the earlier install.
func dropStale(ctx context.Context, c client.Client, liveObject, wantedObject *unstructured.Unstructured) error {
	var live, wanted appsv1.Deployment
	converter := runtime.DefaultUnstructuredConverter
	err := errors.Join(converter.FromUnstructured(liveObject.Object, &live), converter.FromUnstructured(wantedObject.Object, &wanted))
	if err != nil {
		return err
	}
	patch := client.StrategicMergeFrom(live.DeepCopy())
	have, want := controllerOf(&live), controllerOf(&wanted)
	have.Ports = slices.DeleteFunc(have.Ports, func(p corev1.ContainerPort) bool { return !slices.Contains(want.Ports, p) })
	have.Env = slices.DeleteFunc(have.Env, func(v corev1.EnvVar) bool {
		return (v.Name == hostVariable || v.Name == portVariable) && !slices.Contains(want.Env, v)
	})
	return c.Patch(ctx, &live, patch)
}

// tolerates needs only the key, since all our tolerations have the operator Exists.
func tolerates(pod *corev1.PodSpec, key string) bool {
	return slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.Key == key })
}

// fits reports whether a node's labels and taints let the pod run there.
func fits(pod *corev1.PodSpec, node *corev1.Node) bool {
	return labels.SelectorFromSet(pod.NodeSelector).Matches(labels.Set(node.Labels)) &&
		!slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(pod, taint.Key)
		})
}
