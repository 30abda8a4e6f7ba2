package gardener

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/gardener/api"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/render"
)

// The annotations that a Shoot's owner may set.
const (
	approvalsAnnotation = "calico-gitops.io/approvals"
	rolloutAnnotation   = "calico-gitops.io/rollout"
	versionAnnotation   = "calico-gitops.io/version"
	gitAnnotation       = "calico-gitops.io/git-"
)

const shootFile, gitSecret = "shoot.yaml", "git"

//go:embed labels.yaml
var labelsKustomization string

func (s shoot) approvals() []string {
	return strings.FieldsFunc(s.Annotations[approvalsAnnotation], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// wanted works out what the shoot is to run. A mistake of its owner is a diag.List.
func (s shoot) wanted(ctx context.Context) (w contents, err error) {
	w.sync = &v1alpha1.NetworkSync{
		ObjectMeta: metav1.ObjectMeta{Namespace: install.Namespace, Name: syncName, Annotations: map[string]string{}},
		Spec:       v1alpha1.NetworkSyncSpec{Probes: &v1alpha1.Probes{Enabled: true}, Suspend: s.DeletionTimestamp != nil},
	}
	if err := yaml.UnmarshalStrict([]byte(s.Annotations[rolloutAnnotation]), &w.sync.Spec.Rollout); err != nil || w.sync.Spec.Rollout.After != nil {
		return w, diag.List{{
			Field: "the Shoot's annotation " + rolloutAnnotation, Message: "is not the spec.rollout of a NetworkSync, without after",
			Fix: "write it like {progressDeadline: 10m, canary: {soak: 5m}}",
		}}
	}
	endpoint := s.apiEndpoint()
	if endpoint != nil {
		w.apiServer = fmt.Sprintf("%s:%d", endpoint.Host, endpoint.Port)
	}
	if s.Annotations[gitAnnotation+"url"] != "" {
		err = s.followGit(ctx, &w)
	} else {
		err = s.followShoot(&w, endpoint)
	}
	if len(w.families) == 0 {
		w.families = []string{string(corev1.IPv4Protocol)}
	}
	return w, err
}

// apiEndpoint is nil where kube-proxy runs, and so the API server's Service works.
func (s shoot) apiEndpoint() *v1alpha1.Endpoint {
	if enabled := s.Spec.Kubernetes.KubeProxy.Enabled; enabled == nil || *enabled {
		return nil
	}
	for _, address := range s.Status.AdvertisedAddresses {
		if server, err := url.Parse(address.URL); err == nil && (address.Name == "internal" || address.Name == "unmanaged") {
			port, _ := strconv.ParseUint(cmp.Or(server.Port(), "443"), 10, 16)
			return &v1alpha1.Endpoint{Host: server.Hostname(), Port: int32(port)}
		}
	}
	return nil
}

// followShoot renders the settings once here, so that a mistake fails the Shoot's operation.
func (s shoot) followShoot(w *contents, endpoint *v1alpha1.Endpoint) error {
	type cluster struct {
		APIEndpoint *v1alpha1.Endpoint `json:"apiEndpoint"`
	}
	var config struct {
		metav1.TypeMeta `json:",inline"`
		Spec            struct {
			Extends   []string `json:"extends"`
			Version   string   `json:"version,omitempty"`
			Cluster   cluster  `json:"cluster,omitzero"`
			Approvals []string `json:"approvals,omitempty"`
		} `json:"spec"`
	}
	config.APIVersion, config.Kind = v1alpha1.GroupVersion.String(), "NetworkConfig"
	config.Spec.Extends, config.Spec.Cluster.APIEndpoint, config.Spec.Approvals = []string{shootFile}, endpoint, s.approvals()
	config.Spec.Version = strings.TrimSpace(s.Annotations[versionAnnotation])
	configYAML, configErr := yaml.Marshal(config)
	shootYAML, shootErr := yaml.Marshal(s.networkSettings())
	if err := cmp.Or(configErr, shootErr); err != nil {
		return err
	}
	files := map[string]string{netconfig.FileName: string(configYAML), shootFile: string(shootYAML), "kustomization.yaml": labelsKustomization}
	w.sync.Spec.Source = v1alpha1.Source{Files: files, Path: "."}
	rendered, err := render.Cluster(repo.OfFiles(files), ".")
	if err != nil {
		return blameAnnotations(err)
	}
	w.families = slices.DeleteFunc(slices.Clone(s.network.Spec.IPFamilies), func(family string) bool {
		isOfFamily := func(pool v1alpha1.IPPool) bool {
			return calico.IsIPv6(pool.CIDR) == (family == string(corev1.IPv6Protocol))
		}
		return !slices.ContainsFunc(rendered.Settings.IPPools, isOfFamily)
	})
	return nil
}

// blameAnnotations names the place that the Shoot's owner can edit, for a problem in the file that is made from annotations.
func blameAnnotations(err error) error {
	problems := diag.From(err)
	for i, problem := range problems {
		for field, annotation := range map[string]string{"spec.version": versionAnnotation, "spec.approvals": approvalsAnnotation} {
			if problem.File == netconfig.FileName && strings.HasPrefix(problem.Field, field) {
				problems[i].Position, problems[i].Field = diag.Position{}, "the Shoot's annotation "+annotation
			}
		}
	}
	return problems
}

// networkSettings is the Shoot with only what decides its network, so that no other edit counts as a change.
func (s shoot) networkSettings() api.Shoot {
	settings := api.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
	spec := s.network.Spec
	settings.Spec.Networking = api.Networking{
		Type: "calico", Pods: spec.PodCIDR, Services: spec.ServiceCIDR, Nodes: s.Spec.Networking.Nodes, IPFamilies: spec.IPFamilies, ProviderConfig: spec.ProviderConfig,
	}
	settings.Spec.Kubernetes = s.Spec.Kubernetes
	// The version decides no object, and a changed file would bring in the base of a newer controller.
	settings.Spec.Kubernetes.Version = ""
	if s.apiEndpoint() != nil {
		// Gardener fills in a mode even for a kube-proxy that is off.
		settings.Spec.Kubernetes.KubeProxy.Mode = ""
	}
	settings.Status.Networking = s.Status.Networking
	settings.Status.Constraints = slices.DeleteFunc(slices.Clone(s.Status.Constraints), func(c api.Constraint) bool { return c.Type != "DualStackNodesMigrationReady" })
	return settings
}

func (s shoot) followGit(ctx context.Context, w *contents) error {
	given := func(name string) string { return strings.TrimSpace(s.Annotations[gitAnnotation+name]) }
	source := v1alpha1.Source{URL: given("url"), Path: given("path"), Ref: v1alpha1.Ref{Branch: given("branch")}}
	problems := diag.From(install.Options{URL: source.URL, Path: source.Path, HealthPort: healthPort}.Validate())
	for i := range problems {
		problems[i].Field = "the Shoot's annotation " + gitAnnotation + strings.TrimPrefix(problems[i].Field, "--")
		problems[i].Fix = strings.Replace(problems[i].Fix, "pass --secret", "name it in "+gitAnnotation+"secret", 1)
	}
	if name := given("secret"); name != "" {
		var secret corev1.Secret
		i := slices.IndexFunc(s.Spec.Resources, func(r api.NamedReference) bool { return r.Name == name })
		var err error
		if i >= 0 {
			err = s.seed.Get(ctx, client.ObjectKey{Namespace: s.network.Namespace, Name: "ref-" + s.Spec.Resources[i].ResourceRef.Name}, &secret)
		}
		if i < 0 || apierrors.IsNotFound(err) {
			problems = append(problems, diag.Problem{
				Field: "the Shoot's annotation " + gitAnnotation + "secret", Message: diag.Quote(name) + " is no Secret in spec.resources", Fix: "list it there under that name",
			})
		} else if err != nil {
			return err
		}
		source.SecretRef, w.credentials = &v1alpha1.SecretRef{Name: gitSecret}, secret.Data
	}
	w.sync.Spec.Source, w.families = source, s.network.Spec.IPFamilies
	return problems.Err()
}
