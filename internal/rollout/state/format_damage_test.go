package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	anObject = `{"kind":"A","name":"a","content":{}}`
	anItem   = `{"kind":"A","name":"a","phase":"written"}`
)

func expectDamage(sh *shelf, want string) {
	GinkgoHelper()
	s, err := sh.open()
	Expect(err).To(And(MatchError(ContainSubstring(want)), Not(MatchError(ErrNewerFormat))))
	Expect(s).To(BeZero())
}

// withChunk returns a format 2 head in phase Steady whose one chunk holds plain.
func withChunk(state, plain string) *shelf {
	stored := storedChunk{Serial: 1, Digest: digestOf([]byte(plain)), Parts: 1}
	sh := format2Shelf(fmt.Sprintf(`{"serial":1,"phase":"Steady","chunks":[{"serial":1,"digest":%q,"parts":1}],"state":%s}`, stored.Digest, state))
	sh.parts = map[Part][]byte{stored.part(0): compress([]byte(plain))}
	return sh
}

var _ = Describe("Reading stored state", func() {
	It("tells a newer format and an unknown phase from damage", func() {
		Expect(OpenHead(map[string][]byte{formatKey: []byte("3")})).Error().To(MatchError(ErrNewerFormat))
		Expect(format2Shelf(`{"serial":1,"phase":"Paused","state":{"sets":"other"}}`).open()).Error().To(MatchError(ErrNewerFormat))
	})

	DescribeTable("refuses damaged bytes",
		func(damage func(sh *shelf, part Part), want string) {
			sh := sampleShelf("format-2")
			damage(sh, slices.Min(slices.Collect(maps.Keys(sh.parts))))
			expectDamage(sh, want)
		},
		Entry("no format", func(sh *shelf, _ Part) { delete(sh.head, formatKey) }, "no format version"),
		Entry("the wrong format", func(sh *shelf, _ Part) { sh.head[formatKey] = []byte("1") }, "EOF"),
		Entry("a head that inflates without end", func(sh *shelf, _ Part) { sh.head[stateKey] = compress(make([]byte, maxHeadBytes+1)) }, "inflates to more than"),
		Entry("a missing part", func(sh *shelf, part Part) { delete(sh.parts, part) }, "is missing"),
		Entry("a part cut short", func(sh *shelf, part Part) { sh.parts[part] = sh.parts[part][:50] }, "unexpected EOF"),
		Entry("an altered part", func(sh *shelf, part Part) { sh.parts[part] = compress([]byte("[]")) }, "does not match its digest"),
		Entry("a part that inflates without end", func(sh *shelf, part Part) { sh.parts[part] = compress(make([]byte, 8<<20)) }, "inflates to more than"),
	)

	DescribeTable("refuses a head that is cut short at any length",
		func(dir string) {
			sh := sampleShelf(dir)
			whole := sh.head[stateKey]
			for length := range whole {
				sh.head[stateKey] = whole[:length]
				expectDamage(sh, "EOF")
			}
		},
		Entry(nil, "format-1"), Entry(nil, "format-2"),
	)

	DescribeTable("refuses a head that contradicts itself",
		func(phase Phase, state, want string) {
			expectDamage(format2Shelf(fmt.Sprintf(`{"serial":1,"phase":%q,"state":%s}`, phase, state)), want)
		},
		Entry("a rollout's phase without one", RollingBack, `{"sets":[{}]}`, "has no rollout"),
		Entry("a rollout at rest", Steady, `{"sets":[{}],"rollout":{"stages":[{}]}}`, "has a rollout"),
		Entry("a target without a phase", Empty, `{"objects":[`+anObject+`],"sets":[{"inline":[0]}]}`, "no phase"),
		Entry("a stage beyond the last", Halted, `{"sets":[{}],"rollout":{"stages":[{}],"current":1}}`, "names a stage"),
		Entry("a gate without a kind", Halted, `{"sets":[{}],"rollout":{"stages":[{"gates":[{}]}]}}`, "no kind"),
		Entry("a known gate with a wrong field", Halted, `{"sets":[{}],"rollout":{"stages":[{"gates":[{"kind":"Settled","nanoseconds":"x"}]}]}}`, "nanoseconds"),
		Entry("a set that is not there", Steady, `{"sets":[{}],"target":{"set":1}}`, "does not hold"),
		Entry("an object that is not there", Steady, `{"sets":[{"inline":[-1]}]}`, "does not hold"),
		Entry("a chunk that is not there", Steady, `{"sets":[{"chunks":[0]}]}`, "does not hold"),
		Entry("an object without content", Steady, `{"objects":[{"kind":"A","name":"a"}],"sets":[{}]}`, "no content for A/a"),
		Entry("an object twice", Steady, `{"objects":[`+anObject+`],"sets":[{"inline":[0,0]}]}`, "A/a twice"),
		Entry("an item twice", Steady, `{"sets":[{}],"inventory":{"inline":[`+anItem+`,`+anItem+`]}}`, "A/a twice"),
		Entry("an item without a write state", Steady, `{"sets":[{}],"inventory":{"inline":[{}]}}`, "no write state"),
	)

	DescribeTable("refuses a head whose list of parts is invalid",
		func(head, want string) { expectDamage(format2Shelf(head), want) },
		Entry("no serial", `{}`, "no valid serial"),
		Entry("a name that is no digest", `{"serial":1,"chunks":[{"serial":1,"digest":"../git","parts":1}]}`, "invalid or repeated part"),
		Entry("countless parts", `{"serial":1,"chunks":[{"serial":1,"digest":"`+digestOf(nil)+`","parts":9000000000}]}`, "more than 16384 parts"),
	)

	It("refuses references that multiply one part", func() {
		objects := "[" + strings.Repeat(anObject+",", 9999) + anObject + "]"
		expectDamage(withChunk(`{"sets":[`+strings.Repeat(`{"chunks":[0]},`, 2000)+`{}]}`, objects), "refers to objects more than")
		expectDamage(withChunk(`{"sets":[{}],"inventory":{"chunks":[0,0]}}`, "["+anItem+"]"), "repeats a part")
	})

	DescribeTable("refuses damage in format 1",
		func(document, want string) { expectDamage(format1Shelf(document), want) },
		Entry("an object that is not there", `{"target":{"objects":[0]}}`, "does not hold"),
		Entry("a CRD that is not there", `{"target":{"objects":[-1]}}`, "does not hold"),
		Entry("a rollout without stages", `{"rollout":{}}`, "names a stage"),
	)
})

// FuzzDecode reads a document in both formats. What opens must be usable, and must survive a save.
func FuzzDecode(f *testing.F) {
	f.Add(`{"objects":[`+anObject+`],"target":{"objects":[0]},"rollout":{"stages":[{"objects":[0]}]}}`, "")
	f.Add(`{"target":{"objects":[-9223372036854775808]},"rollout":{"current":3}}`, "")
	f.Add(`{"serial":1,"phase":"Halted","state":{"sets":[{}],"rollout":{"stages":[{"gates":[{"kind":"X","y":1}]}]}}}`, "")
	f.Add(`{"sets":[{"chunks":[0]}],"inventory":{"inline":[`+anItem+`]},"failed":{}}`, "["+anObject+"]")
	f.Fuzz(func(t *testing.T, document, chunk string) {
		for _, sh := range []*shelf{format1Shelf(document), format2Shelf(document), withChunk(document, chunk)} {
			s, err := sh.open()
			if err != nil {
				continue
			}
			s.Split()
			encoded, err := Encode(s, Stamp{Serial: 2}, Index{})
			if err == nil {
				_, err = (&shelf{head: encoded.Head, parts: encoded.NewParts}).open()
			}
			if err != nil {
				t.Fatalf("a state that opened does not survive a save: %v", err)
			}
		}
	})
}
