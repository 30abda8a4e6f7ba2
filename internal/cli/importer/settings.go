package importer

import (
	"fmt"
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// SetVersion takes the release that the source has, or else the nearest supported one.
func (d *Draft) SetVersion(version string, from Origin) {
	version = "v" + strings.TrimPrefix(strings.ToLower(version), "v")
	supported := calico.Versions()
	nearest := nearestRelease(version, supported)
	minor, ok := calico.Minor(version)
	d.Set("version", nearest, from)
	switch target, _ := calico.Minor(nearest); {
	case version == nearest:
	case !ok || !strings.HasPrefix(version, "v3.") || minor > target:
		d.Fail(from, fmt.Sprintf("Calico %s is not supported", diag.Quote(version)), "calico-gitops knows "+strings.Join(supported, ", "))
	case minor < target-1:
		d.Note(from, fmt.Sprintf("Calico %s is not supported, so the file has %s", version, nearest),
			"upgrade one minor version at a time with the present installer before you adopt the cluster")
	default:
		d.Note(from, fmt.Sprintf("Calico %s is not supported, so the file has %s", version, nearest),
			"adopting the cluster moves it to that release")
	}
}

// nearestRelease returns version if it is supported, or else the last release up to its minor version, or else the first.
func nearestRelease(version string, supported []string) string {
	nearest := supported[0]
	minor, _ := calico.Minor(version)
	for _, candidate := range supported {
		if m, _ := calico.Minor(candidate); m <= minor && nearest != version {
			nearest = candidate
		}
	}
	return nearest
}

// Version returns what SetVersion chose.
func (d *Draft) Version() string {
	version, _ := d.settings["version"].value.(string)
	return version
}

// OwnAddress is Kubespray's default detection method, in which NODEIP is the address that the kubelet reports.
const OwnAddress = "can-reach=$(NODEIP)"

// SetAutodetection takes the detection method of ipv4 or ipv6.
func (d *Draft) SetAutodetection(family, method string, from Origin) {
	if method == OwnAddress {
		method = "kubernetes-internal-ip"
	}
	if method != "" {
		d.SetOptional("ipAutodetection."+family, method, from)
	}
}

// SetNodeSelector takes the whole selector of calico-node.
func (d *Draft) SetNodeSelector(labels map[string]string, from Origin) {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(key, value string) bool { return strings.HasSuffix(key, "kubernetes.io/os") && value == "linux" })
	if len(labels) > 0 {
		d.Set("node.nodeSelector", labels, from)
	}
}

// NeedEtcdSecret is for a source that takes etcd's certificates from the hosts.
func (d *Draft) NeedEtcdSecret(from Origin) {
	d.Set("datastore.secretName", "calico-etcd-secrets", from)
	d.Note(from, "etcd's client certificates are files on the hosts",
		"before you adopt the cluster, create the Secret kube-system/calico-etcd-secrets with the keys etcd-ca, etcd-cert and etcd-key")
}

// NeedTyphaCA is for a source that does not keep the CA in typha's Secrets.
func (d *Draft) NeedTyphaCA(from Origin) {
	d.Note(from, "the CA of typha's certificates is not in their Secrets",
		"before you adopt the cluster, add it as ca.crt to both Secrets of spec.typha.tls (Kubespray has it in /etc/kubernetes/ssl)")
}
