package state

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var record = flag.Bool("record-format", false, "store a sample of a new format; never do so for a released one")

func TestState(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "State")
}

func object(apiVersion, kind, name, content string) manifest.Object {
	o, err := manifest.FromJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"spec":{"content":%q}}`, apiVersion, kind, name, content))
	if err != nil {
		panic(err)
	}
	return o
}

func node(image string) manifest.Object  { return object("apps/v1", "DaemonSet", "node", image) }
func typha(image string) manifest.Object { return object("apps/v1", "Deployment", "typha", image) }
func config(text string) manifest.Object { return object("v1", "ConfigMap", "config", text) }

func begin(s State, revision string, risk plan.Risk, stages ...manifest.Set) State {
	p := plan.Plan{Changes: []plan.Change{{Risk: risk}}}
	for i, objects := range stages {
		p.Stages = append(p.Stages, plan.Stage{Name: fmt.Sprint("stage-", i), Objects: objects, Requires: plan.NodeRoutes, Settle: time.Second})
	}
	return s.Begin(Render{Revision: revision, Inputs: "inputs of " + revision, Objects: stages[len(stages)-1]}, s.InForce(), p, []string{"dead"})
}

func running(objects ...manifest.Object) State {
	s := begin(State{}, "first", plan.Safe, manifest.NewSet(objects...))
	written := map[manifest.ID]bool{}
	for _, o := range objects {
		written[o.ID] = true
	}
	s = s.Record(written, nil).Advance(time.Time{})
	s.Healthy = s.Target
	return s
}

// sample uses every stored field.
func sample() State {
	crd, own, scaled := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things", "schema"), config("a < b && é"), typha("1")
	own.Own, scaled.Yields = true, []manifest.Yield{{Field: "replicas"}, {Container: "typha", Field: "cpu"}}
	s := begin(running(crd, node("1"), own), "second", plan.Disruptive, manifest.NewSet(crd, node("1"), scaled), manifest.NewSet(crd, node("2"), scaled))
	then := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s = s.Advance(then).Halt("why")
	s.Rollout.Back, s.Rollout.Restarts = true, []manifest.ID{node("").ID}
	s.Notes = Notes{
		Failed: &Failure{Revision: "bad", Inputs: "inputs", Cause: "cause", Suspects: []Suspect{{ID: own.ID, Hash: own.Hash}}},
		Seen:   &Seen{Digest: "digest", At: then}, HandledRetry: "retry", MTUChangedAt: then,
	}
	return s
}

var _ = Describe("The stored format", func() {
	var data map[string][]byte

	BeforeEach(func() {
		var err error
		data, err = new(encoder).encode(sample())
		Expect(err).NotTo(HaveOccurred())
	})

	It("gives back what was stored", func() {
		Expect(decode(data)).To(Equal(sample()))
	})

	It("opens format 1 as it was first written", func() {
		stored := map[string][]byte{}
		for _, key := range []string{formatKey, stateKey, crdsKey} {
			file := filepath.Join("testdata", "format-1", key)
			if *record {
				Expect(os.MkdirAll(filepath.Dir(file), 0o750)).To(Succeed())
				Expect(os.WriteFile(file, data[key], 0o600)).To(Succeed())
			}
			var err error
			stored[key], err = os.ReadFile(file)
			Expect(err).NotTo(HaveOccurred())
		}
		Expect(decode(stored)).To(Equal(sample()))
	})

	It("tells a newer format from damage", func() {
		data[formatKey] = []byte("2")
		Expect(decode(data)).Error().To(MatchError(ErrNewerFormat))
		data[formatKey] = nil
		Expect(decode(data)).Error().To(And(HaveOccurred(), Not(MatchError(ErrNewerFormat))))
	})

	It("notices a Secret that was cut short", func() {
		data[stateKey] = data[stateKey][:len(data[stateKey])-4]
		Expect(decode(data)).Error().To(HaveOccurred())
	})
})

var _ = Describe("A rollout", func() {
	It("records the union of old and new objects, and what is yet to be written", func() {
		s := begin(running(node("1"), config("1")), "second", plan.Rolling, manifest.NewSet(node("2"), typha("1")))
		Expect([]Phase{s.Phase(config("").ID), s.Phase(node("").ID), s.Phase(typha("").ID)}).To(Equal([]Phase{Written, Changing, Intended}))
		Expect(s.Stale()).To(HaveExactElements(HaveField("Name", "config")))
	})

	It("writes an object again when a half-written change is reverted", func() {
		s := begin(running(node("1")), "second", plan.Rolling, manifest.NewSet(node("2")))
		Expect(begin(s, "revert", plan.Rolling, manifest.NewSet(node("1"))).AllWritten()).To(BeFalse())
	})

	It("goes back from a half-written stage without writing what never landed", func() {
		added := object("v1", "Service", "added", "")
		healthy := running(node("1"), typha("1"), config("1"))
		s := begin(healthy, "second", plan.Rolling, manifest.NewSet(node("2"), typha("2"), added))
		s = s.Record(map[manifest.ID]bool{node("").ID: true}, nil).Landed()
		Expect(s.InForce()).To(Equal(manifest.NewSet(node("2"), typha("1"), config("1"))))
		s = s.RollBack([]plan.Stage{{Objects: healthy.Target.Objects}}, "cause", []manifest.ID{typha("").ID}, nil)
		Expect([]Phase{s.Phase(node("").ID), s.Phase(typha("").ID)}).To(Equal([]Phase{Changing, Written}))
		Expect(s.Stale()).To(HaveExactElements(And(HaveField("ID", added.ID), HaveField("Phase", Intended))))
	})

	It("goes back no further than the last safe commit, though a pod was unready all along", func() {
		s := begin(running(node("1")), "safe", plan.Safe, manifest.NewSet(node("1"), config("1"))).Advance(time.Time{})
		Expect(s.Healthy.Revision).To(Equal("safe"))
	})

	It("can go back to an object as it found it, also if a later commit took it over", func() {
		s := begin(running(node("1")), "second", plan.Rolling, manifest.NewSet(node("2")))
		target := manifest.NewSet(node("2"), config("ours"))
		s = s.Begin(Render{Objects: target}, s.InForce().With(config("theirs")), plan.Plan{Stages: []plan.Stage{{Objects: target}}}, nil)
		Expect([]manifest.Set{s.Healthy.Objects, s.Rollout.Origin}).To(HaveEach(manifest.NewSet(node("1"), config("theirs"))))
	})

	It("does not take the files of a newer base that failed for those that run", func() {
		healthy := running(node("1"))
		s := begin(healthy.Retry("now", "digest"), "first", plan.Rolling, manifest.NewSet(node("newer")))
		s = s.RollBack([]plan.Stage{{Objects: healthy.Target.Objects}}, "cause", nil, nil)
		Expect(s.Target.Inputs).NotTo(Equal(s.Failed.Inputs))
	})

	DescribeTable("that was rolled back is tried again only for what may be a fix",
		func(repeats bool, objects ...manifest.Object) {
			healthy := running(node("1"), typha("1"), config("1"))
			s := begin(healthy, "bad", plan.Rolling, manifest.NewSet(node("bad"), typha("2"), config("2")))
			s = s.RollBack([]plan.Stage{{Objects: healthy.Target.Objects}}, "cause", []manifest.ID{node("").ID}, nil)
			Expect(s.Target).To(Equal(healthy.Target))
			Expect(s.Failed.Repeats("other inputs", manifest.NewSet(objects...))).To(Equal(repeats))
		},
		Entry("the same render", true, node("bad"), typha("2"), config("2")),
		Entry("another object", true, node("bad"), typha("2"), config("2"), object("v1", "Service", "new", "")),
		Entry("a change to a workload that came up", true, node("bad"), typha("3"), config("2")),
		Entry("a change to the workload that failed", false, node("fixed"), typha("2"), config("2")),
		Entry("a change to a setting that came with it", false, node("bad"), typha("2"), config("1")),
	)
})

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"objects":[{"kind":"A","name":"a","content":{}}],"target":{"objects":[0]},"rollout":{"stages":[{"objects":[0]}]}}`))
	f.Add([]byte(`{"target":{"objects":[-9223372036854775808]},"rollout":{"current":3}}`))
	f.Fuzz(func(_ *testing.T, document []byte) {
		var e encoder
		crds, _ := e.compress([]storedObject{})
		if data, err := e.compress(json.RawMessage(document)); err == nil {
			if s, err := decode(map[string][]byte{formatKey: []byte(format), stateKey: data, crdsKey: crds}); err == nil {
				s.AllWritten()
				s.Stale()
			}
		}
	})
}
