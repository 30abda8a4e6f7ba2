package importer

import (
	"fmt"
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// SetVersion takes the release that the source has or, for one that is too old, the oldest supported one. It never takes an older one.
func (d *Draft) SetVersion(tag string, from Origin) {
	tag = "v" + strings.TrimPrefix(strings.ToLower(tag), "v")
	version, _, hasPatch := calico.ParseVersion(tag)
	minor, ok := calico.Minor(tag)
	nearest := calico.Nearest(tag)
	d.Set("version", nearest.Version, from)
	switch replaced := fmt.Sprintf("Calico %s is not supported, so the file has %s", tag, nearest.Version); {
	case !ok || !strings.HasPrefix(tag, "v3.") || minor > nearest.Minor:
		d.Fail(from, fmt.Sprintf("Calico %s is not supported", diag.Quote(tag)), "calico-gitops knows "+strings.Join(calico.Versions(), ", "))
	case minor == nearest.Minor && hasPatch:
		d.Set("version", version.String(), from)
	case minor == nearest.Minor:
		d.Note(from, fmt.Sprintf("%s names no patch, so the file has %s", diag.Quote(tag), nearest.Version), "if a later one runs, set version to that")
	case minor < nearest.UpgradesFrom:
		d.Note(from, replaced, fmt.Sprintf("upgrade to v3.%d or later with the present installer before you adopt the cluster", nearest.UpgradesFrom))
	default:
		d.Note(from, replaced, "adopting the cluster moves it to that release")
	}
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
