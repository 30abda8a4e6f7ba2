package state

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

var record = flag.Bool("record-format", false, "store a sample of a new format; never do so for a released one")

// format2Sample uses every field of format 2. Its CRD needs two parts, and its inventory and suspects leave the head.
func format2Sample() State {
	large, id := crd(strings.Repeat("schema ", 150_000)), node("").ID
	first := Render{Revision: "first", Inputs: "inputs of first", Objects: manifest.NewSet(large, node("1"), ownConfig())}
	second := Render{Revision: "second", Inputs: "inputs of second", Objects: manifest.NewSet(large, node("2"), scaledTypha())}
	s := State{
		Phase: RollbackHalted, Target: second, Healthy: first,
		History:   []Render{first, {Revision: "oldest", Objects: manifest.NewSet(node("0"))}},
		Inventory: []Item{itemOf(large, Written), {ID: id, Version: "v1", State: Intended, Found: true, LeftOver: true, Mutated: []string{"spec.image"}}},
		Rollout: &Rollout{
			Origin: first.Objects, Before: first.Objects.With(node("0")),
			Stages: []Stage{
				{Name: "one", Objects: manifest.NewSet(large, node("1"), scaledTypha()), Gates: []Gate{
					{Kind: GateWritten}, {Kind: GateRestarted, Workloads: []manifest.ID{id}},
					{Kind: GateSettled, Duration: time.Second}, {Kind: GateRequirement, Requirement: plan.NodeRoutes},
				}},
				{Name: "two", Objects: second.Objects, Gates: []Gate{{Kind: GateWritten}, {Kind: GateHealthy}}},
			},
			RolloutProgress: RolloutProgress{
				Current: 1, Risk: plan.Disruptive, Restarts: []manifest.ID{id}, Undo: true, UnhealthyAtStart: []manifest.ID{id},
				SkipsApplications: true, Excused: []string{"dead"}, HaltReason: "why",
			},
		},
		Notes: Notes{
			Failed:   &Failure{Revision: "bad", Inputs: "inputs", Cause: "cause"},
			Seen:     &Seen{Digest: "digest", At: then, SkipDelay: true},
			Previous: "previous", HandledRetry: "retry", MTUChangedAt: then, OutdatedBecause: "because",
		},
	}
	for n := range 1600 {
		stale := manifest.ID{Group: "example.com", Kind: "Thing", Name: fmt.Sprintf("%0240d", n)}
		s.Inventory = append(s.Inventory, Item{ID: stale, Version: "v1", State: Changing})
		s.Failed.Suspects = append(s.Failed.Suspects, Suspect{ID: stale, Hash: "hash"})
	}
	return s
}

func recordSample(dir string, s State) {
	GinkgoHelper()
	var sh shelf
	sh.save(s)
	for part, data := range sh.parts {
		sh.head[string(part)] = data
	}
	Expect(os.Mkdir(filepath.Join("testdata", dir), 0o750)).To(Succeed())
	for name, data := range sh.head {
		Expect(os.WriteFile(filepath.Join("testdata", dir, name), data, 0o600)).To(Succeed())
	}
}

// randomStep changes a state in one of the ways that lay it out differently.
func randomStep(random *rand.Rand, s State) State {
	objects := s.Target.Objects
	switch random.IntN(7) {
	case 0:
		objects = statetest.Policies([]int{1, 300, 700, 3200}[random.IntN(4)], random.IntN(2))
	case 1:
		objects = objects.With(statetest.Noise("noise", random.IntN(1500<<10), random.Uint64()))
	case 2:
		objects = objects.Filter(func(manifest.Object) bool { return random.IntN(500) > 0 })
	case 3:
		o := node("1")
		o.Own, o.Yields = random.IntN(2) == 0, [][]manifest.Yield{nil, {{Field: "replicas"}}}[random.IntN(2)]
		objects = objects.With(o, crd(strings.Repeat("x", random.IntN(1<<20))))
	case 4:
		item := s.Inventory[random.IntN(len(s.Inventory))]
		return s.RecordMutated(map[manifest.ID][]string{item.ID: {fmt.Sprint(random.Int())}})
	case 5:
		s.Failed = &Failure{Suspects: suspects(nil, objects, nil)}
		return s
	case 6:
		stages := []Stage{{Objects: objects.With(node("2")), Gates: []Gate{{Kind: GateWritten}}}, {Objects: objects}}
		s.Phase = RollingOut
		return s.enter(&Rollout{Origin: objects, Stages: stages})
	}
	return settled(s, objects.With(ownConfig()))
}

var _ = Describe("Format 2", func() {
	var sh *shelf
	BeforeEach(func() { sh = &shelf{} })

	It("opens as it was first written", func() {
		if *record {
			recordSample("format-2", format2Sample())
		}
		sampleShelf("format-2").expectHolds(format2Sample())
	})

	DescribeTable("gives back what was stored",
		func(build func() State) {
			sh.save(build())
			sh.expectHolds(build())
		},
		Entry("nothing", func() State { return State{} }),
		Entry("every field", format2Sample),
		Entry("an inventory alone", func() State { return State{Phase: Outdated, Inventory: []Item{itemOf(node("1"), Written)}} }),
		Entry("an object larger than a Secret", func() State { return settled(State{}, manifest.NewSet(statetest.Noise("a", 3<<20, 1))) }),
		Entry("a note larger than a Secret", func() State { return State{Notes: Notes{HandledRetry: statetest.RandomText(2<<20, 1)}} }),
		Entry("a history whose small renders together overflow the head", func() (s State) {
			for seed := range uint64(MaxHistory) {
				s = settled(s, manifest.NewSet(statetest.Noise("a", 400<<10, seed)))
			}
			return s
		}),
	)

	DescribeTable("gives back every state of a random walk, whichever parts it reuses",
		func(seed uint64) {
			random, s := rand.New(rand.NewPCG(seed, 0)), settled(State{}, manifest.NewSet(node("1")))
			for range 12 {
				s = randomStep(random, s)
				sh.save(s)
				reader := *sh
				reader.expectHolds(s)
				if random.IntN(4) == 0 {
					sh.index = reader.index
				}
			}
		},
		Entry(nil, uint64(1)), Entry(nil, uint64(2)), Entry(nil, uint64(3)),
	)

	It("needs no part for ten wholly different renders of a few dozen objects", func() {
		var s State
		for edition := range MaxHistory {
			s = settled(s, statetest.Policies(100, edition).With(node(fmt.Sprint(edition))))
			Expect(sh.save(s)).To(BeEmpty())
		}
	})

	Describe("with many objects", Ordered, func() {
		var large shelf
		var before State
		BeforeAll(func() {
			before = settled(State{}, statetest.Policies(5000, 0).With(node("1")))
			Expect(len(large.save(before))).To(BeNumerically(">", 10))
		})

		DescribeTable("writes only the parts that a change touches, also after a restart",
			func(most int, change func(manifest.Set) State) {
				running, restarted := large, large
				Expect(restarted.open()).Error().NotTo(HaveOccurred())
				after := change(before.Target.Objects)
				Expect(len(running.save(after))).To(BeNumerically("<=", most))
				Expect(len(restarted.save(after))).To(BeNumerically("<=", most))
				restarted.expectHolds(after)
			},
			Entry("a changed policy", 1, func(set manifest.Set) State { return settled(before, set.With(statetest.Policy(4000, 1))) }),
			Entry("an added policy", 2, func(set manifest.Set) State { return settled(before, set.With(statetest.Policy(6000, 0))) }),
			Entry("a removed policy", 2, func(set manifest.Set) State { return settled(before, set[1:]) }),
			Entry("a change to Calico", 0, func(set manifest.Set) State { return settled(before, set.With(node("2"))) }),
			Entry("a write state", 1, func(set manifest.Set) State {
				return before.editItems([]manifest.ID{set[4000].ID}, func(item *Item) { item.State = Changing })
			}),
		)

		It("writes a lost part again, and no other", func() {
			damaged := large
			damaged.index = damaged.index.Without(slices.Sorted(maps.Keys(damaged.parts))[:1])
			Expect(damaged.save(before)).To(HaveLen(1))
		})

		It("reads an object that two renders hold into the same memory", func() {
			reader := large
			reader.save(settled(before, before.Target.Objects.With(statetest.Policy(4000, 1))))
			s, err := reader.open()
			Expect(err).NotTo(HaveOccurred())
			Expect(identityOf(s.Healthy.Objects)).To(BeIdenticalTo(identityOf(s.Target.Objects)))
			Expect(unshared(s.History[0].Objects, s.History[1].Objects)).To(Equal(1))
		})
	})

	It("notices a change to any field of an inventory item or a suspect", func() {
		expectEveryFieldInKey[Item]()
		expectEveryFieldInKey[Suspect]()
	})

	It("keeps all the JSON of a gate that it does not know, through a save", func() {
		const gate = `{"kind":"Probe","workloads":{"a":"<b>"},"big":12345678901234567890}`
		sh = format2Shelf(`{"serial":1,"phase":"RollingOut","state":{"sets":[{}],"rollout":{"stages":[{"gates":[` + gate + `]}]}}}`)
		s, err := sh.open()
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Rollout.Stage().Gates).To(HaveExactElements(HaveField("Kind", GateKind("Probe"))))
		sh.save(s.Halt("why"))
		Expect(inflate(sh.head[stateKey], maxHeadBytes)).To(ContainSubstring(gate))
	})

	It("does not store what it could not read", func() {
		Expect(Encode(State{Phase: Halted}, Stamp{Serial: 1}, Index{})).Error().To(MatchError(ContainSubstring("has no rollout")))
	})
})

// expectEveryFieldInKey fails when a field is added to T but not to keyOfChunk.
func expectEveryFieldInKey[T Item | Suspect]() {
	GinkgoHelper()
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if field.Anonymous {
			continue
		}
		changed := make([]T, 1)
		switch value := reflect.ValueOf(&changed[0]).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		}
		Expect(keyOfChunk(changed)).NotTo(Equal(keyOfChunk(make([]T, 1))), "keyOfChunk ignores %s", field.Name)
	}
}
