package state

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

func BenchmarkFormat(b *testing.B) {
	b.Run("100 policies", func(b *testing.B) { benchmarkFormat(b, statetest.Policies(100, 0)) })
	b.Run("50000 policies", func(b *testing.B) { benchmarkFormat(b, statetest.Policies(50_000, 0)) })
	b.Run("1000000 addresses", func(b *testing.B) { benchmarkFormat(b, statetest.AddressSets(20, 50_000).With(statetest.Policy(0, 0))) })
}

func withCalico(t testing.TB, own manifest.Set) manifest.Set {
	RegisterTestingT(t)
	return mustOpen(sampleShelf("released-1/at-rest")).Target.Objects.With(own...)
}

// benchmarkFormat measures a state with a full history, in which each render changes one policy.
func benchmarkFormat(b *testing.B, own manifest.Set) {
	objects := withCalico(b, own)
	var s State
	for edition := range MaxHistory {
		s = settled(s, statetest.Replace(objects, statetest.Policy(0, edition)))
	}
	stored := mustEncode(b, s, Stamp{Serial: 1}, Index{})
	changed := statetest.Replace(objects, statetest.Policy(0, MaxHistory))
	save := func(next State, previous Index) func(*testing.B) {
		return func(b *testing.B) {
			var encoded Encoded
			for b.Loop() {
				encoded = mustEncode(b, next, Stamp{Serial: 2}, previous)
			}
			size := len(encoded.Head[stateKey])
			for _, data := range encoded.NewParts {
				size += len(data)
			}
			b.ReportMetric(float64(len(encoded.NewParts)), "parts")
			b.ReportMetric(float64(size)/1024, "KiB")
		}
	}
	b.Run("save all", save(s, Index{}))
	b.Run("save one policy", save(settled(s, changed), stored.Index))
	b.Run("save one write state", save(s.editItems([]manifest.ID{own[0].ID}, func(item *Item) { item.State = Changing }), stored.Index))
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			if _, err := (&shelf{head: stored.Head, parts: stored.NewParts}).open(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("add to history", func(b *testing.B) {
		for b.Loop() {
			withHistory(s.History, Render{Objects: changed})
		}
	})
	b.Run("check size", func(b *testing.B) {
		for b.Loop() {
			_ = CheckSize(objects)
		}
	})
}

func mustEncode(b *testing.B, s State, stamp Stamp, previous Index) Encoded {
	encoded, err := Encode(s, stamp, previous)
	if err != nil {
		b.Fatal(err)
	}
	return encoded
}
