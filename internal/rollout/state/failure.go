package state

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Failure remembers a change that was rolled back. Its JSON is stored.
type Failure struct {
	Revision string `json:"revision"`
	Inputs   string `json:"inputs"`
	Cause    string `json:"cause"`
	// Suspects are the changes that may be to blame.
	Suspects []Suspect `json:"suspects"`
	// OnlyDNS means that the probes lost nothing but cluster DNS, which an expectation can say is meant.
	OnlyDNS bool `json:"onlyDNS,omitempty"`
	// Requested means that a person asked for the rollback. Held then lists the digests of the renders, and of the files, that Git had.
	Requested bool     `json:"requested,omitempty"`
	Held      []string `json:"held,omitempty"`
}

// Suspect is an object as a failed render had it. Hash is empty if it removed the object.
type Suspect struct {
	manifest.ID
	Hash string `json:"hash,omitempty"`
}

// Repeats reports whether a render has the same inputs or still holds every
// suspect, and so would fail again.
func (f *Failure) Repeats(inputs string, objects manifest.Set) bool {
	if f == nil {
		return false
	}
	if f.Requested {
		return slices.Contains(f.Held, inputs) || slices.Contains(f.Held, objects.Digest())
	}
	changesSuspect := slices.ContainsFunc(f.Suspects, func(s Suspect) bool {
		o, _ := objects.Get(s.ID)
		return o.Hash != s.Hash
	})
	return inputs == f.Inputs || len(f.Suspects) > 0 && !changesSuspect
}

// suspects lists what the failed render changed. Workloads that came up are
// cleared, unless none that changed failed: then one may have broken another.
func suspects(healthy, failed manifest.Set, culprits []manifest.ID) []Suspect {
	var all []Suspect
	for _, id := range manifest.Changed(healthy, failed) {
		after, _ := failed.Get(id)
		all = append(all, Suspect{ID: id, Hash: after.Hash})
	}
	isCulprit := map[manifest.ID]bool{}
	for _, id := range culprits {
		isCulprit[id] = true
	}
	if !slices.ContainsFunc(all, func(s Suspect) bool { return isCulprit[s.ID] }) {
		return all
	}
	return slices.DeleteFunc(all, func(s Suspect) bool { return s.IsWorkload() && !isCulprit[s.ID] })
}
