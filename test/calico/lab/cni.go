//go:build linux

package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// cniPaths are the node's directories that plugins use.
var cniPaths = []string{"/opt/cni/bin", "/etc/cni/net.d", "/var/lib/calico", "/var/lib/cni", "/var/log/calico", "/var/run/calico"}

// connect gives the pod its network, with the plugins and the configuration that were installed on the node.
func (p *pod) connect() error {
	ips := []string{p.node.IP}
	if !p.Spec.HostNetwork {
		var err error
		if ips, err = p.addToNetwork(); err != nil {
			p.disconnect()
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ips = ips
	return nil
}

func (p *pod) addToNetwork() ([]string, error) {
	plugins, err := p.node.plugins()
	if err != nil {
		return nil, err
	}
	if err := p.network().create(); err != nil {
		return nil, err
	}
	var result json.RawMessage
	for _, plugin := range plugins {
		if result != nil {
			plugin["prevResult"] = result
		}
		if result, err = p.callPlugin("ADD", plugin); err != nil {
			return nil, err
		}
	}
	var added struct {
		IPs []struct{ Address netip.Prefix }
	}
	if err := json.Unmarshal(result, &added); err != nil || len(added.IPs) == 0 {
		return nil, fmt.Errorf("the plugins gave no address: %s", result)
	}
	var ips []string
	for _, ip := range added.IPs {
		ips = append(ips, ip.Address.Addr().String())
	}
	return ips, nil
}

func (p *pod) disconnect() {
	if _, err := os.Stat(p.network().path()); err != nil || p.Spec.HostNetwork {
		return
	}
	defer p.network().remove()
	if p.lab.shutdown.Err() != nil {
		return
	}
	plugins, err := p.node.plugins()
	for _, plugin := range slices.Backward(plugins) {
		_, pluginErr := p.callPlugin("DEL", plugin)
		err = errors.Join(err, pluginErr)
	}
	if err != nil {
		p.logf("%v", err)
	}
}

// plugin is one plugin's configuration, which only that plugin understands.
type plugin map[string]json.RawMessage

func (n *Node) plugins() ([]plugin, error) {
	files, _ := filepath.Glob(n.path("/etc/cni/net.d/*.conflist")) // the pattern is well formed
	if len(files) == 0 {
		return nil, errors.New("no CNI is installed yet")
	}
	text, err := os.ReadFile(files[0])
	if err != nil {
		return nil, err
	}
	var list struct {
		Name, CNIVersion json.RawMessage
		Plugins          []plugin
	}
	if err := json.Unmarshal(text, &list); err != nil {
		return nil, err
	}
	for _, plugin := range list.Plugins {
		plugin["name"], plugin["cniVersion"] = list.Name, list.CNIVersion
	}
	return list.Plugins, nil
}

func (p *pod) callPlugin(command string, config plugin) (json.RawMessage, error) {
	var name string
	input, err := json.Marshal(config)
	if err := errors.Join(err, json.Unmarshal(config["type"], &name)); err != nil {
		return nil, err
	}
	c := container{
		Network: p.node.network(), Hostname: p.node.Name, Command: []string{"/opt/cni/bin/" + name},
		Mounts: []mount{{Source: p.network().path(), Target: p.network().path()}},
		Env: []string{
			"PATH=" + imagePath, "CNI_PATH=/opt/cni/bin", "CNI_COMMAND=" + command, "CNI_IFNAME=eth0",
			"CNI_CONTAINERID=" + string(p.UID), "CNI_NETNS=" + p.network().path(),
			fmt.Sprintf("CNI_ARGS=IgnoreUnknown=1;K8S_POD_NAMESPACE=%s;K8S_POD_NAME=%s;K8S_POD_INFRA_CONTAINER_ID=%s", p.Namespace, p.Name, p.UID),
		},
	}
	for _, path := range cniPaths {
		if err := ensure(p.node.path(path), true); err != nil {
			return nil, err
		}
		c.Mounts = append(c.Mounts, mount{Source: p.node.path(path), Target: path})
	}
	log, err := p.lab.LogFile(p.node.Name + "_cni")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(p.lab.shutdown, 2*time.Minute)
	defer cancel()
	var output bytes.Buffer
	if err := c.run(ctx, bytes.NewReader(input), &output, log); err != nil {
		return nil, fmt.Errorf("CNI %s: %w: %s", command, err, bytes.Join(bytes.Fields(output.Bytes()), []byte(" ")))
	}
	return output.Bytes(), nil
}
