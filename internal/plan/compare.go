package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// maxPrune is how many of the user's own objects may go without an approval.
const maxPrune = 20

// comparison is one way from a set to another.
type comparison struct {
	Input
	old, new *view
	// origin is nil unless a migration is unfinished.
	origin *view
	// live marks the objects of old that carry the server's defaults.
	live map[manifest.ID]bool
	// readConfigMaps is filled on first use, by isReadByWorkload.
	readConfigMaps map[manifest.ID]bool
	// trafficChange is filled on first use, by traffic.
	trafficChange *trafficChange
}

// difference is one subject whose value changes, before a rule has judged it.
type difference struct {
	*comparison
	subject, from, to string
	// topic picks the rules, and name is the rest of the subject.
	topic, name string
	// Under the topic "object", one of before and after may be empty.
	id            manifest.ID
	before, after manifest.Object
}

func compare(in Input) *comparison {
	old, live := in.comparable()
	c := &comparison{Input: in, old: observe(old), new: observe(in.New), live: live}
	c.old.learnPools(in.Facts, c.new)
	if in.Adopting {
		c.old.followKubeProxy(in.Cluster.KubeProxy)
	}
	if c.old.Version == "" && in.Facts != nil && !c.involvesCustom() {
		c.old.Version = versionPattern.FindString(in.Facts.CalicoVersion)
		c.old.settings["version"] = c.old.Version
	}
	if len(in.Origin) > 0 {
		c.origin = observe(in.Origin)
	}
	return c
}

func (c *comparison) installs() bool { return c.old.agent == nil }

func (c *comparison) setting(subject, from, to string) *difference {
	topic, name, _ := strings.Cut(subject, "/")
	return &difference{comparison: c, subject: subject, topic: topic, name: name, from: from, to: to}
}

// changes judges every difference.
func (c *comparison) changes() []Change {
	if c.involvesCustom() {
		return c.customChanges()
	}
	var changes []Change
	topics := map[string]bool{}
	add := func(d *difference) {
		if r := ruleFor(d); r.risk != implied && (!c.Adopting || d.mattersOnAdoption(r.risk)) {
			if c.Handover != nil {
				r = r.inHandover(d)
			}
			change := r.change(d)
			if r.risk == Disruptive {
				change.ApprovedBy = d.standingApproval()
			}
			changes = append(changes, change)
			topics[d.topic], topics[d.name] = true, true
		}
	}
	for _, d := range c.settingDifferences() {
		add(d)
	}
	if c.installs() {
		add(c.setting("install", none, cmp.Or(c.new.Version, "unknown")))
		return changes
	}
	if c.Handover != nil {
		for _, d := range c.handoverDifferences() {
			add(d)
		}
	} else if c.Adopting {
		add(c.setting("adoption", "unmanaged", "managed"))
	}
	explained := maps.Clone(topics)
	if before, after := crdsValue(c.old.set), crdsValue(c.new.set); before != after {
		add(c.setting("crds", before, after))
	}
	var pruned []string
	var renamed int
	for _, d := range c.objectDifferences() {
		if d.before.Own && d.removed() {
			// A policy that is only renamed does not count, but stays in the ID, as the first release had it.
			if pruned = append(pruned, d.subject); d.isRenamed() {
				renamed++
			}
		}
		if !d.explainedBy(explained) {
			add(d)
		}
	}
	if len(pruned)-renamed > maxPrune {
		// The first object stands for all: if it returns, the approval is outdated.
		add(c.setting("prune/"+pruned[0], fmt.Sprintf("%d-objects-%s", len(pruned), digest(pruned)), none))
	}
	return changes
}

func (c *comparison) settingDifferences() []*difference {
	subjects := maps.Clone(c.old.settings)
	if !c.installs() {
		maps.Copy(subjects, c.new.settings)
	}
	var found []*difference
	for subject := range subjects {
		if d := c.setting(subject, c.old.setting(subject), c.new.setting(subject)); d.from != d.to && d.standsAlone() {
			found = append(found, d)
		}
	}
	if running := c.runningVersion(); running != c.old.Version {
		found = slices.DeleteFunc(found, func(d *difference) bool { return d.topic == "version" })
		found = append(found, c.setting("version", running, c.new.Version))
	}
	slices.SortFunc(found, func(a, b *difference) int { return strings.Compare(a.subject, b.subject) })
	return found
}

// runningVersion is Old's, unless the cluster reports one from which New cannot
// be reached. During an upgrade the report is that of whichever node started last.
func (c *comparison) runningVersion() string {
	if c.Facts == nil {
		return c.old.Version
	}
	reported := versionPattern.FindString(c.Facts.CalicoVersion)
	step, _ := minorStep(reported, c.new.Version)
	// The last upgrade has not reached every node, so this one starts from further back than Old says.
	skips := step > 0 && !isDirectUpgrade(reported, c.new.Version) && changesMinor(c.old.Version, c.new.Version)
	if skips || step < 0 && !c.returnsToOrigin() {
		return reported
	}
	return c.old.Version
}

// returnsToOrigin reports whether New gives up an upgrade before the new
// kube-controllers, which renames stored policies, has run.
func (c *comparison) returnsToOrigin() bool {
	if c.origin == nil || changesMinor(c.origin.Version, c.new.Version) {
		return false
	}
	o, _ := c.old.set.Get(controllersID)
	return !changesMinor(imageVersion(workloadOf(o).container(controllersID.Name).Image), c.new.Version)
}

// standsAlone leaves out the fields of a pool that comes or goes, and what a
// live pod has only because the server filled it in.
func (d *difference) standsAlone() bool {
	if d.topic == "pod" || d.topic == "container" {
		return !d.live[d.old.agent.ID]
	}
	if d.topic == "hostPath" {
		// Elsewhere it is a part of its container's change.
		return d.live[d.old.agent.ID] && modified(d)
	}
	if d.topic == "felixAnnotation" {
		// A write leaves the annotations that others have set.
		return !d.live[felixID] || !d.removed()
	}
	if _, ofPool := poolFields[d.topic]; !ofPool {
		return true
	}
	_, before := d.old.pool(d.name)
	_, after := d.new.pool(d.name)
	if d.topic != "pool" {
		return before && after
	}
	// Another installer's variables only say which pool to create if there is none.
	onlyInVariables := d.Adopting && !after && !d.old.set.Has(manifest.PoolID(d.name))
	return (!before || !after) && !onlyInVariables
}

func (c *comparison) objectDifferences() []*difference {
	var found []*difference
	add := func(id manifest.ID, before, after manifest.Object) {
		d := &difference{
			comparison: c, topic: "object", subject: objectSubject(id), name: id.String(),
			from: objectValue(before), to: objectValue(after), id: id, before: before, after: after,
		}
		if c.involvesCustom() {
			found = append(found, d.withMetadata()...)
		} else {
			found = append(found, d.withLabels()...)
		}
	}
	for _, after := range c.new.set {
		if before, _ := c.old.set.Get(after.ID); before.Hash != after.Hash && !after.ID.Is(manifest.CRD) {
			add(after.ID, before, after)
		}
	}
	for _, before := range c.old.set {
		// CRDs are never deleted, and the other two were never in Git.
		ignored := isCRD(before) || c.live[before.ID] || isTemporaryPool(before)
		if !ignored && !c.new.set.Has(before.ID) {
			add(before.ID, before, manifest.Object{})
		}
	}
	return found
}

// explainedBy reports whether changes of these topics and names say all that the object's would.
func (d *difference) explainedBy(found map[string]bool) bool {
	some := func(topics ...string) bool {
		return slices.ContainsFunc(topics, func(topic string) bool { return found[topic] })
	}
	switch {
	case d.id.Is(manifest.IPPool):
		return found[d.id.Name]
	case d.id == felixID:
		return some("felix", "felixNone", "felixAnnotation", "dataplane", "wireguard")
	case d.id == bgpID:
		return some("bgp", "bgpMesh")
	case d.id == controllersCR:
		return some("autoHostEndpoints")
	}
	return d.old.agent.uses(d.id) && some("backend", "mtu", "ipam", "ipFamilies", "typha", "cni", "env", "flannel")
}
