package selector_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
)

func TestSelector(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Selector")
}

func parse(text string) *selector.Selector {
	GinkgoHelper()
	parsed, err := selector.Parse(text)
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

var _ = DescribeTable("parsing",
	func(text string, valid bool) {
		_, err := selector.Parse(text)
		Expect(err == nil).To(Equal(valid))
	},
	EntryDescription("%.60s: %t"),
	Entry(nil, "", true), Entry(nil, "all()", true), Entry(nil, "!all( )", true), Entry(nil, "has( a.b/c-d )", true),
	Entry(nil, `a=="x"&&b != 'y' || ! (c in {'1', "2",} && d not in {})`, true), Entry(nil, `a == "global() && '"`, true),
	Entry(nil, "a starts with 'x' && a ends with 'y' && a contains 'z'", true), Entry(nil, "has == 'x'", true),
	Entry(nil, "a = 'x'", false), Entry(nil, "a == x", false), Entry(nil, "a", false), Entry(nil, "a == 'x", false),
	Entry(nil, "all() &&", false), Entry(nil, "(all()", false), Entry(nil, "all())", false), Entry(nil, "()", false),
	Entry(nil, "a in ('x')", false), Entry(nil, "a in {'x' 'y'}", false), Entry(nil, "has(a) and has(b)", false),
	Entry(nil, "has()", false), Entry(nil, "!global()", true), Entry(nil, "has(a) &&\nhas(b)", false),
	Entry(nil, strings.Repeat("(", 1000)+"all()"+strings.Repeat(")", 1000), false),
)

var _ = DescribeTable("matching the labels app=web and tier=",
	func(text string, want bool) {
		Expect(parse(text).Matches(map[string]string{"app": "web", "tier": ""})).To(Equal(want))
	},
	EntryDescription("%s: %t"),
	Entry(nil, "", true), Entry(nil, "has(tier)", true), Entry(nil, "tier == ''", true), Entry(nil, "zone == ''", false),
	Entry(nil, "zone != 'a'", true), Entry(nil, "zone not in {'a'}", true), Entry(nil, "zone contains ''", false),
	Entry(nil, "app in {'db', 'web'}", true), Entry(nil, "app in {}", false), Entry(nil, "!!has(app)", true),
	Entry(nil, "app starts with 'w' && app ends with 'b' && app contains 'e'", true), Entry(nil, "app starts with 'b'", false),
	Entry(nil, "has(app) || has(a) && has(b)", true), Entry(nil, "(has(app) || has(a)) && has(b)", false),
)

var _ = DescribeTable("finding a contradiction",
	func(text string, want bool) { Expect(parse(text).Contradicts()).To(Equal(want)) },
	EntryDescription("%s: %t"),
	Entry(nil, "a == 'x' && a == 'y'", true), Entry(nil, "a == 'x' && a != 'x'", true), Entry(nil, "a contains 'x' && !has(a)", true),
	Entry(nil, "!all()", true), Entry(nil, "a in {}", true), Entry(nil, "has(a) && !(has(b) || has(a))", true),
	Entry(nil, "a == 'x' || a == 'y'", false), Entry(nil, "a in {'x', 'y'} && a != 'x'", false), Entry(nil, "a != 'x' && !has(a)", false),
)

func randomText(rng *rand.Rand, depth int) string {
	if depth == 0 || rng.IntN(4) == 0 {
		terms := []string{"has(K)", "K == V", "K != V", "K in {V, 'y'}", "K not in {V}", "K contains V", "K starts with V", "K ends with V", "all()"}
		key, value := []string{"a", "b"}[rng.IntN(2)], []string{"'x'", `"y"`, "'xy'", `"'"`}[rng.IntN(4)]
		return strings.NewReplacer("K", key, "V", value).Replace(terms[rng.IntN(len(terms))])
	}
	forms := []string{"%s && %s", "%s && !%s", "%s || %s", "!(%s && %s)", "(%s || %s)"}
	return fmt.Sprintf(forms[rng.IntN(len(forms))], randomText(rng, depth-1), randomText(rng, depth-1))
}

// everyLabelSet gives a and b each value that random selectors tell apart, or none.
func everyLabelSet() []map[string]string {
	var sets []map[string]string
	values := []string{"absent", "x", "y", "xy", "'", "z"}
	for _, a := range values {
		for _, b := range values {
			labels := map[string]string{}
			for key, value := range map[string]string{"a": a, "b": b} {
				if value != "absent" {
					labels[key] = value
				}
			}
			sets = append(sets, labels)
		}
	}
	return sets
}

var _ = It("a random selector means the same once printed, and matches nothing if it contradicts itself", func() {
	rng, sets, contradictions := rand.New(rand.NewPCG(1, 2)), everyLabelSet(), 0
	for range 2000 {
		text := randomText(rng, 3)
		parsed := parse(text)
		again := parse(parsed.String())
		for _, labels := range sets {
			Expect(again.Matches(labels)).To(Equal(parsed.Matches(labels)), "%s and %s on %v", text, again, labels)
		}
		if parsed.Contradicts() {
			contradictions++
			Expect(sets).NotTo(ContainElement(Satisfy(parsed.Matches)), text)
		}
	}
	Expect(contradictions).To(BeNumerically(">", 50))
})

func FuzzParse(f *testing.F) {
	f.Add(`a=="x" && !(has(b) || c not in {'1'})`)
	sets := everyLabelSet()
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := selector.Parse(text)
		if err != nil || strings.Trim(text, " \t") == "" || strings.Count(text, "(")+strings.Count(text, "!") > 30 {
			return
		}
		printed, printErr := selector.Parse(parsed.String())
		negated, negateErr := selector.Parse("!(" + text + ")")
		if printErr != nil || negateErr != nil {
			t.Fatal(printErr, negateErr)
		}
		for _, labels := range sets {
			if matches := parsed.Matches(labels); printed.Matches(labels) != matches || negated.Matches(labels) == matches {
				t.Fatalf("%s and %s disagree with it on %v", printed, negated, labels)
			}
		}
	})
}
