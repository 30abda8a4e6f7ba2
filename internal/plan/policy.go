package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func selectsEverything(d *difference) bool { return isBroad(d.before) || isBroad(d.after) }

// isBroad reports whether a GlobalNetworkPolicy can select pods that nobody
// labelled for it, or acts on the nodes' own traffic.
func isBroad(o manifest.Object) bool {
	var policy struct {
		Spec struct {
			Selector, NamespaceSelector, ServiceAccountSelector string
			PreDNAT, DoNotTrack, ApplyOnForward                 bool
		}
	}
	decode(o, &policy)
	s := policy.Spec
	narrowed := narrows(s.Selector) || narrows(s.NamespaceSelector) || narrows(s.ServiceAccountSelector)
	actsOnNodes := s.PreDNAT || s.DoNotTrack || s.ApplyOnForward
	return o.JSON != nil && (!narrowed || actsOnNodes)
}

var (
	quoted = regexp.MustCompile(`'[^']+'|"[^"]+"`)
	// asksForLabel matches a term that only an endpoint with some label meets.
	asksForLabel = regexp.MustCompile(`^[\s(]*(has\(\s*[\w./-]+\s*\)|[\w./-]+\s*(==|\sin\s*\{|\scontains\s|\s(starts|ends)\s*with\s)\s*V)`)
	// universal matches a term that every pod, or every node, meets.
	universal = regexp.MustCompile(`has\(\s*(projectcalico\.org|kubernetes\.io)/|projectcalico\.org/(orchestrator|created-by)|kubernetes\.io/os`)
	negated   = regexp.MustCompile(`!\s*\(`)
)

// narrows reports whether every alternative of a selector asks for a label. In doubt it says no.
func narrows(selector string) bool {
	selector = quoted.ReplaceAllString(selector, "V")
	if negated.MatchString(selector) {
		return false
	}
	for alternative := range strings.SplitSeq(selector, "||") {
		if !slices.ContainsFunc(strings.Split(alternative, "&&"), func(term string) bool {
			return asksForLabel.MatchString(term) && !universal.MatchString(term)
		}) {
			return false
		}
	}
	return true
}
