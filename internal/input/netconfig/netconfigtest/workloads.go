package netconfigtest

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"strings"
	"sync"
	"time"
)

// CABundle returns a self-signed certificate, the same on every run. Its key is no secret.
var CABundle = sync.OnceValue(func() string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<32, 0),
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
})

func (g *generator) addFelix(spec block) {
	felix := spec.at("felix")
	g.maybe(felix, "logSeverityScreen", "Debug", "Warning")
	g.maybe(felix, "reportingInterval", "30s", "90s")
	g.maybe(felix, "defaultEndpointToHostAction", "Return", "Drop")
	g.maybe(felix, "usageReportingEnabled", true)
	g.maybe(felix, "serviceLoopPrevention", "Drop", "Reject", "Disabled")
	g.maybe(felix, "iptablesBackend", "Auto", "Legacy", "NFT")
	g.maybe(felix, "natPortRange", "32768:65535")
	g.maybe(felix, "mtuIfacePattern", "^(eth|bond).*")
	g.maybe(felix, "floatingIPs", "Enabled", "Disabled")
	g.maybe(felix, "featureDetectOverride", "ChecksumOffloadBroken=true")
	if spec.at("underlay")["snatToUpstreamDNS"] == nil {
		g.maybe(felix, "chainInsertMode", "Insert", "Append")
	}
	if !g.canal {
		g.maybe(felix, "vxlanPort", 8472)
		g.maybe(felix, "vxlanVNI", 4097)
	}
	if g.dataplane == "ebpf" {
		g.maybe(felix, "bpfExternalServiceMode", "Tunnel", "DSR")
		g.maybe(felix, "bpfLogLevel", "Off", "Info")
	}
	extra := felix.at("extra")
	g.maybe(extra, "removeExternalRoutes", false)
	g.maybe(extra, "routeRefreshInterval", "2m")
	g.maybe(extra, "maxIpsetSize", 2097152)
	g.maybe(extra, "externalNodesList", []string{"198.51.100.7/32", "198.51.100.8/32"})
	if !g.etcd {
		g.maybe(extra, "failsafeInboundHostPorts", []block{{"protocol": "tcp", "port": 22}})
	}
}

func (g *generator) addWorkloads(spec block) {
	cni, node := spec.at("cni"), spec.at("node")
	g.maybe(cni, "networkName", "cni0")
	g.maybe(cni, "logLevel", "debug", "error")
	g.maybe(cni, "logFilePath", "/var/log/calico/cni/plugin.log")
	g.maybe(cni, "allowIPForwarding", true)
	g.maybe(cni, "bandwidth", true)
	g.maybe(cni, "featureControl", block{"ip_addrs_no_ipam": true}, block{"floating_ips": false})
	node["privileged"] = g.privileged
	g.maybe(node, "maxUnavailable", 2, "10%")
	g.maybe(node, "nodeSelector", block{"example.com/network": "calico"})
	g.maybe(node, "env", block{"CALICO_STARTUP_LOGLEVEL": "error"})
	g.maybe(node, "logMTUIssues", true)
	g.maybe(spec.at("kubeControllers"), "autoHostEndpoints", true)
	g.maybe(spec, "multus", block{"enabled": true}, block{"enabled": true, "cniPluginsImage": "registry.example.com/cni-plugins:v1"})
	g.maybe(cni, "version", "0.4.0", "1.0.0")
	if spec["multus"] == nil {
		g.maybe(node, "hostPaths", block{"cniBin": "/srv/cni/bin", "cniConf": "/srv/cni/conf"},
			block{"cniLog": "/srv/log", "calicoLib": "/srv/lib", "calicoRun": "/srv/run"})
	}
	images := spec.at("images")
	g.maybe(images, "mirrors", block{"quay.io": "mirror.example.com/quay"},
		block{"quay.io/calico": "mirror.example.com/calico", "registry.k8s.io": "mirror.example.com/k8s"})
	g.maybe(images, "digests", block{"quay.io/calico/node:" + g.release.Version: "sha256:" + strings.Repeat("ab", 32)})
	g.maybe(images, "pullSecrets", []string{"registry"})
	g.addTypha(spec)
	metrics := spec.at("metrics")
	g.maybe(metrics, "felix", block{"enabled": true}, block{"enabled": true, "port": 9191})
	if g.backend == "bird" && g.privileged {
		g.maybe(metrics, "birdExporter", block{"enabled": true, "port": 9324})
	}
	if g.etcd {
		return
	}
	g.maybe(spec.at("kubeControllers"), "enabled", true)
	g.maybe(spec.at("kubeControllers"), "hostNetwork", true)
	g.maybe(metrics, "kubeControllers", block{"enabled": false}, block{"port": 9194})
	g.maybe(spec, "apiServer", block{"enabled": true, "caBundle": CABundle()},
		block{"enabled": true, "caBundle": CABundle(), "secretName": "api-tls"})
}

func (g *generator) addTypha(spec block) {
	typha := spec.at("typha")
	if typha["enabled"] = g.typha; !g.typha {
		return
	}
	g.maybe(typha, "name", "calico-typha-deploy")
	g.maybe(typha, "replicas", 1, 3)
	g.maybe(typha, "maxConnectionsLowerLimit", 300)
	g.maybe(typha, "tls", block{"serverSecretName": "typha-server", "clientSecretName": "typha-client"},
		block{"serverSecretName": "server", "clientSecretName": "client", "serverCN": "typha", "clientCN": "felix"})
	g.maybe(spec.at("metrics"), "typha", block{"enabled": true}, block{"enabled": true, "port": 9193})
}

func (g *generator) addScaling(spec block) {
	scaling := spec.at("autoScaling")
	scaling["mode"] = pick(g.Rand, "cluster-proportional", "vpa", "static")
	if scaling["mode"] == "vpa" {
		g.maybe(scaling, "vpaUpdateMode", "InPlaceOrRecreate", "Initial", "Off")
	}
	components := []string{"node", "kubeControllers"}
	if g.typha {
		components = append(components, "typha")
	}
	for _, component := range components {
		g.maybe(scaling.at("resources").at(component), "cpu", "150m", "0.5")
		g.maybe(scaling.at("resources").at(component), "memory", "64M", "200Mi")
		g.maybe(scaling.at("limits").at(component), "cpu", 2)
		g.maybe(scaling.at("limits").at(component), "memory", "2Gi", "4Gi")
	}
}
