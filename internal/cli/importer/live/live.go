// Package live imports the Calico that runs in a cluster.
package live

import (
	"cmp"
	"errors"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	namespace         = "kube-system"
	operatorNamespace = "calico-system"
	nodeContainer     = "calico-node"
	apiServiceName    = "v3.projectcalico.org"
	gardenerOrigin    = "resources.gardener.cloud/origin"
)

var (
	errNoCalico = errors.New("the cluster has no DaemonSet calico-node or canal, with a container calico-node, in kube-system; " +
		"check --context, or use init for a cluster without Calico")
)

type cluster struct {
	*importer.Draft
	objects manifest.Set
	// agent runs calico-node, and env is that container's.
	agent *workload
	env   environment
	// handled holds the variables of calico-node that are carried over or listed already.
	handled map[string]bool
	// version is the release that runs, which may not be supported.
	version string
}

// Import turns a cluster's objects into a native file. It does no I/O.
func Import(objects manifest.Set) (*importer.Result, error) {
	c, err := newCluster(objects)
	if err != nil {
		return nil, err
	}
	if c.agent.id == operatorsAgent {
		return c.importOperator()
	}
	c.noteManagers()
	c.readVersion()
	c.readDatastore()
	c.readPools()
	c.readFelix()
	c.readCNI()
	c.readBGP()
	c.readNode()
	c.readTypha()
	c.readKubeControllers()
	c.readAddOns()
	c.readScalingMode()

	// Images, resources and variables are set only where they differ from what we would run anyway.
	baseline, err := c.Render()
	if err != nil {
		return nil, err
	}
	c.readImages(baseline.Objects)
	c.readResources(baseline.Objects)
	c.readEnv(baseline.Objects)

	final, err := c.Render()
	if err != nil {
		return nil, err
	}
	c.noteUnrenderedWorkloads(final.Objects)
	c.noteUnrenderedObjects(final.Objects)
	return c.Finish()
}

func newCluster(objects manifest.Set) (*cluster, error) {
	object, _ := objects.NodeAgent()
	agent := cmp.Or(workloadIn(objects, operatorsAgent), workloadIn(objects, object.ID))
	if agent.container(nodeContainer) == nil {
		return nil, errNoCalico
	}
	return &cluster{Draft: importer.NewDraft(agent.id.String()), objects: objects, agent: agent,
		env: environmentOf(objects, agent.container(nodeContainer)), handled: map[string]bool{}}, nil
}

func (c *cluster) noteManagers() {
	const refused = "the controller refuses the cluster until it is handed over; see docs/adoption.md"
	if _, managed := c.agent.Metadata.Annotations[gardenerOrigin]; managed {
		c.Note(c.agent.at(gardenerOrigin), "says that Gardener still manages Calico", refused)
	}
	for _, owner := range c.agent.Metadata.OwnerReferences {
		c.Note(c.agent.at("ownerReferences"), "says that "+owner.Kind+" "+owner.Name+" still manages Calico", refused)
	}
}

func (c *cluster) deployment(name string) *workload {
	return workloadIn(c.objects, idOf(manifest.Deployment, namespace, name))
}

// isOurs reports whether the cluster runs one of our renders, in which every value is deliberate.
func (c *cluster) isOurs() bool {
	_, ok := c.agent.Spec.Template.Annotations[manifest.ConfigHashAnnotation]
	return ok
}

func (c *cluster) usesEtcd() bool {
	return !strings.EqualFold(c.env.get("DATASTORE_TYPE"), "kubernetes")
}

func (c *cluster) isCanal() bool { return c.agent.id.Name == "canal" }

func (c *cluster) backend() v1alpha1.Backend {
	// calico-node starts BIRD for any other text.
	backend := v1alpha1.Backend(c.env.get("CALICO_NETWORKING_BACKEND"))
	if backend == v1alpha1.BackendVXLAN || backend == v1alpha1.BackendNone {
		return backend
	}
	return v1alpha1.BackendBIRD
}

func (c *cluster) readVersion() {
	from := c.agent.at("image")
	c.version = manifest.ParseImage(c.agent.container(nodeContainer).Image).Tag
	if !strings.HasPrefix(strings.TrimPrefix(c.version, "v"), "3.") {
		var information struct {
			Version string `json:"calicoVersion"`
		}
		if object, ok := c.calicoSpec("ClusterInformation", "default", &information); ok {
			c.version, from = information.Version, origin(object.ID, "calicoVersion")
		}
	}
	c.SetVersion(c.version, from)
}

func (c *cluster) readAPI() {
	hasOnlyNativeCRDs := c.objects.Has(manifest.NativePoolCRD) && len(c.objects.OfKind(manifest.IPPool)) == 0
	if hasOnlyNativeCRDs || c.objects.CalicoAPI() == v1alpha1.DatastoreAPINative {
		c.Set("datastore.api", v1alpha1.DatastoreAPINative, origin(manifest.NativePoolCRD, ""))
	}
}

func (c *cluster) readDatastore() {
	c.Set("backend", c.backend(), c.agent.at("CALICO_NETWORKING_BACKEND"))
	if !c.usesEtcd() {
		c.readAPI()
		return
	}
	endpoints := c.agent.at("ETCD_ENDPOINTS")
	if importer.LooksSecret("", c.env.get("ETCD_ENDPOINTS")) {
		c.Fail(endpoints, "holds a password, and secrets are never copied", "write the file by hand")
	}
	c.Set("datastore.type", v1alpha1.DatastoreEtcd, endpoints)
	c.Set("datastore.endpoints", strings.Split(c.env.get("ETCD_ENDPOINTS"), ","), endpoints)
	if ca := c.env.get("ETCD_CA_CERT_FILE"); ca != "" {
		if secret := c.agent.volumeAt(c.agent.container(nodeContainer), ca).Secret; secret != nil {
			c.Set("datastore.secretName", secret.SecretName, c.agent.at("ETCD_CA_CERT_FILE"))
		} else {
			c.NeedEtcdSecret(c.agent.at("ETCD_CA_CERT_FILE"))
		}
	}
}
