package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// dataplaneConcern has eBPF on only while the nodes have its mounts.
type dataplaneConcern struct{ *migration }

func (d dataplaneConcern) direction() direction {
	switch {
	case d.old.runsEBPF() == d.new.runsEBPF(), !d.New.Has(felixID):
		return noSwitch
	case d.new.runsEBPF() != d.start.runsEBPF():
		return forward
	case d.new.runsEBPF() && d.agentChanged:
		// eBPF went off in prepare, and the nodes have begun to restart since.
		return noSwitch
	}
	return backward
}

func (d dataplaneConcern) order(s *schedule) {
	if d.new.runsEBPF() && !d.old.runsEBPF() {
		d.startEBPF(s)
	}
	if d.stopsEBPF() {
		d.stopEBPF(s)
	}
}

func (d dataplaneConcern) startEBPF(s *schedule) {
	nodesStillHaveMounts := d.revertsSwitch && !d.agentChanged
	if !nodesStillHaveMounts {
		s.switchNeedsRestart = true
	}
	if d.New.Has(felixID) {
		s.switches = true
		s.prepare.edit(patchSpec(felixID, felixPatch{BPFEnabled: new(bool), NFTablesMode: d.old.felix.nftablesMode}))
	}
}

func (d dataplaneConcern) stopsEBPF() bool {
	// Once the nodes have begun to restart, Felix has had its time to remove the programs.
	stillRemoving := d.start.runsEBPF() && !d.agentChanged
	hasPrograms := d.old.runsEBPF() || stillRemoving
	return hasPrograms && !d.new.runsEBPF() && d.New.Has(felixID)
}

func (d dataplaneConcern) stopEBPF(s *schedule) {
	s.prepare.summary = "Turns eBPF off while the nodes can still remove its programs."
	s.prepare.waitFor(d.felixSettle())
	s.waitsOnAgent = true
	if d.agentChanged {
		// Then prepare may share a stage with the first roll.
		s.firstRoll.edit(d.withOldEBPFMounts)
	}
}

// withOldEBPFMounts keeps the file systems through which Felix removes its eBPF programs.
func (d dataplaneConcern) withOldEBPFMounts(set manifest.Set) manifest.Set {
	o, _ := set.NodeAgent()
	old, agent := d.old.agent, workloadOf(o)
	node, volumes := agent.container(nodeContainer), agent.pod().Volumes
	keepVolumeOf := func(mount corev1.VolumeMount) {
		named := func(v corev1.Volume) bool { return v.Name == mount.Name }
		if i := slices.IndexFunc(old.pod().Volumes, named); i >= 0 && !slices.ContainsFunc(volumes, named) {
			volumes = append(volumes, old.pod().Volumes[i])
		}
	}
	isBPFFS := func(mount corev1.VolumeMount) bool { return mount.MountPath == bpfFS }
	for _, mount := range old.container(nodeContainer).VolumeMounts {
		if isBPFFS(mount) && !slices.ContainsFunc(node.VolumeMounts, isBPFFS) {
			node.VolumeMounts = append(node.VolumeMounts, mount)
			keepVolumeOf(mount)
		}
	}
	set = editContainer(set, nodeContainer, func(c *unstructured.Unstructured) { setField(c, node.VolumeMounts, "volumeMounts") })
	return editAgent(set, func(u *unstructured.Unstructured) {
		if bootstrap := old.container(ebpfBootstrap); bootstrap.Name != "" && agent.container(ebpfBootstrap).Name == "" {
			// The old image may be what is broken, but another minor version's may lack the command.
			if !changesMinor(imageVersion(bootstrap.Image), imageVersion(node.Image)) {
				bootstrap.Image = node.Image
			}
			for _, mount := range bootstrap.VolumeMounts {
				keepVolumeOf(mount)
			}
			containers, _, _ := unstructured.NestedSlice(u.Object, podField("initContainers")...)
			setField(u, append(containers, bootstrap), podField("initContainers")...)
		}
		setField(u, volumes, podField("volumes")...)
	})
}
