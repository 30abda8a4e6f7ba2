package gardener

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

const (
	syncName                = "calico"
	healthPort, metricsPort = 9440, 9441
	// checksumAnnotation is equal on the ManagedResource and the NetworkSync once the newest settings have reached the shoot.
	checksumAnnotation = "calico-gitops.io/seed-checksum"
	// familiesAnnotation, on the NetworkSync, is what status.ipFamilies becomes when that is ready.
	familiesAnnotation = "calico-gitops.io/ip-families"
)

// contents is what goes into a shoot.
type contents struct {
	sync        *v1alpha1.NetworkSync
	families    []string
	apiServer   string
	credentials map[string][]byte
}

// controllers holds the controller's manifests, which most shoots share.
var controllers = memo.New(2<<20, func(objects []byte) int { return len(objects) })

func (c contents) encode(image string) (objects []byte, checksum string, err error) {
	controller, err := controllers.Do(image+" "+c.apiServer, func() ([]byte, error) { return controllerYAML(image, c.apiServer) })
	if err != nil {
		return nil, "", err
	}
	c.sync.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NetworkSync"))
	c.sync.Annotations[familiesAnnotation] = strings.Join(c.families, ",")
	settings, err := documents(c.sync)
	if err != nil {
		return nil, "", err
	}
	checksum = fmt.Sprintf("%.8x", sha256.Sum256(settings))
	c.sync.Annotations[checksumAnnotation] = checksum
	own := append(statusReader(), c.sync)
	if c.credentials != nil {
		own = append(own, &corev1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: install.Namespace, Name: gitSecret}, Data: c.credentials,
		})
	}
	rest, err := documents(own...)
	return append(bytes.Clone(controller), rest...), checksum, err
}

func controllerYAML(image, apiServer string) ([]byte, error) {
	objects, err := install.Objects(install.Options{
		Image: image, APIServer: apiServer, HealthPort: healthPort, MetricsPort: metricsPort,
		// A second replica would stay pending, and the Shoot unhealthy, on a single node.
		Replicas: 1, Tolerate: []string{"node.gardener.cloud/critical-components-not-ready"},
	})
	if err != nil {
		return nil, err
	}
	all := make([]runtime.Object, len(objects))
	for i, object := range objects {
		// The stored state must outlive a mistake in the seed.
		if id := manifest.IDOf(object); id.Is(manifest.Namespace) || id.Is(manifest.CRD) {
			object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{"resources.gardener.cloud/keep-object": "true"}))
		}
		all[i] = object
	}
	return documents(all...)
}

// statusReader is all that the extension may do in a shoot.
func statusReader() []runtime.Object {
	meta, version := metav1.ObjectMeta{Namespace: install.Namespace, Name: Name}, rbacv1.SchemeGroupVersion.String()
	return []runtime.Object{
		&rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "Role"}, ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"networksyncs"}, Verbs: []string{"get"},
		}}},
		&rbacv1.RoleBinding{
			TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "RoleBinding"}, ObjectMeta: meta,
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: Name}},
		},
	}
}

func documents(objects ...runtime.Object) ([]byte, error) {
	var all []byte
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		all = append(append(all, "---\n"...), data...)
	}
	return all, nil
}
