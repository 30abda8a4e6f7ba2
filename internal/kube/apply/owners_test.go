package apply

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// paths reads paths such as spec|replicas.
func paths(all ...string) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, text := range all {
		var path fieldpath.Path
		for name := range strings.SplitSeq(text, "|") {
			path = append(path, fieldpath.FieldNameElement(name))
		}
		set.Insert(path)
	}
	return set
}

func manager(name string, fields ...string) *owner {
	name, subresource, _ := strings.Cut(name, "/")
	return &owner{fields: paths(fields...), entry: metav1.ManagedFieldsEntry{Manager: name, Subresource: subresource, Operation: metav1.ManagedFieldsOperationApply}}
}

func shared(all ...*owner) *owners { return &owners{all: all} }

const (
	replicas   = "spec|replicas"
	paused     = "spec|paused"
	label      = "metadata|labels|team"
	image      = "spec|template|spec|image"
	hostPID    = "spec|template|spec|hostPID"
	restarted  = "spec|template|metadata|annotations|kubectl.kubernetes.io/restartedAt"
	annotation = "metadata|annotations|kubectl.kubernetes.io/last-applied-configuration"
)

var _ = Describe("Field ownership", func() {
	scaled := manifest.Object{Yields: []manifest.Yield{{Field: "replicas"}}}

	DescribeTable("passes to us",
		func(c claim, name string, want ...string) {
			from := manager(name, replicas, paused, label, image, hostPID, restarted, annotation)
			o := shared(from)
			taken, _ := o.takeOver(c, paths(image), spared(scaled))
			Expect(taken.String()).To(Equal(paths(want...).String()))
			Expect(o.ours().Equals(taken)).To(BeTrue())
			Expect(from.fields.Intersection(taken).Empty()).To(BeTrue())
		},
		Entry("at adoption, but for an autoscaler's field and a restart", claimFor(agentID, true), "kubectl-client-side-apply", paused, label, image, hostPID, annotation),
		Entry("only where declared on Calico's own kinds", claimFor(felixID, true), "kubectl-client-side-apply", image, annotation),
		Entry("never from a manager that is no installer", claimFor(agentID, true), "cpvpa"),
		Entry("never from a subresource", claimFor(agentID, true), "kubectl/scale"),
		Entry("later, only for what kubectl adds to a pod template", claimFor(agentID, false), "kubectl-edit", hostPID),
		Entry("later, not for what another tool adds there", claimFor(agentID, false), "helm"),
		Entry("later, on no other kind", claimFor(poolID, false), "kubectl-edit"),
	)

	It("is parked once for a field that an autoscaler is to write", func() {
		o := shared(manager(FieldManager, replicas, image))
		Expect(o.handOver(yielded(scaled))).To(BeTrue())
		Expect(o.ours().String()).To(Equal(paths(image).String()))
		Expect(o.applier(handoverManager).fields.String()).To(Equal(paths(replicas).String()))
		Expect(o.handOver(yielded(scaled))).To(BeFalse())
	})

	It("names only those whose change an apply undoes", func() {
		before := shared(manager(FieldManager, paused), manager("kubectl-edit", image, label), manager("cpvpa", replicas))
		after := shared(manager(FieldManager, image), manager("kubectl-edit", label), manager("cpvpa", replicas))
		Expect(before.loser(after)).To(Equal("kubectl-edit"))
	})

	It("is stored without emptied managers, and only over the version that was read", func() {
		o := shared(manager("kubectl", image))
		o.takeOver(claimAll, nil, nil)
		patch, err := o.patch(parse("metadata: {resourceVersion: '7'}"))
		Expect(err).NotTo(HaveOccurred())
		data, err := json.Marshal(patch)
		Expect(err).NotTo(HaveOccurred())
		var operations []patchOperation
		Expect(json.Unmarshal(data, &operations)).To(Succeed())
		Expect(operations).To(HaveExactElements(
			HaveField("Value", HaveExactElements(HaveKeyWithValue("manager", FieldManager))),
			patchOperation{Op: "replace", Path: "/metadata/resourceVersion", Value: "7"},
		))
	})

	It("shows an added list item once, and not each of its fields", func() {
		item := fieldpath.MakePathOrDie("env", fieldpath.KeyByFields("name", "B"))
		added := fieldpath.NewSet(item, append(item.Copy(), fieldpath.FieldNameElement("value")), lastApplied)
		Expect(lines(additions(parse("env: [{name: A}, {name: B, value: b}]"), added))).To(ConsistOf(`env[name=B]||{"name":"B","value":"b"}`))
	})
})
