// Package statetest makes renders of realistic shape and size, for tests of the stored state.
package statetest

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func own(kind, namespace, name string, spec []byte) manifest.Object {
	id := manifest.ID{Group: manifest.CalicoGroup, Kind: kind, Namespace: namespace, Name: name}
	o := manifest.Canonical(id, "v1", fmt.Appendf(nil,
		`{"apiVersion":"%s/v1","kind":%q,"metadata":{"name":%q,"namespace":%q},"spec":%s}`, id.Group, kind, name, namespace, spec))
	o.Own = true
	return o
}

// Policy returns one edition of the nth policy. It has four rules, and about 850 bytes.
func Policy(n, edition int) manifest.Object {
	random := rand.New(rand.NewPCG(uint64(n), uint64(edition)))
	spec := []byte(`{"ingress":[`)
	for range 4 {
		spec = fmt.Appendf(spec, `{"action":"Allow","destination":{"ports":[%d,443]},"protocol":"TCP",`+
			`"source":{"namespaceSelector":"team == 'team-%d'","selector":"app == 'svc-%d'"}},`,
			1+random.IntN(65000), random.IntN(500), random.IntN(100_000))
	}
	spec = fmt.Appendf(spec[:len(spec)-1], `],"order":100,"selector":"app == 'app-%d'","types":["Ingress"]}`, n)
	return own("NetworkPolicy", fmt.Sprint("team-", n/100), fmt.Sprint("app-", n), spec)
}

// Policies returns one edition of the first count policies.
func Policies(count, edition int) manifest.Set {
	set := make(manifest.Set, count)
	for n := range set {
		set[n] = Policy(n, edition)
	}
	slices.SortFunc(set, func(a, b manifest.Object) int { return manifest.Compare(a.ID, b.ID) })
	return set
}

// AddressSets returns count sets of random IPv4 addresses.
func AddressSets(count, addressesEach int) manifest.Set {
	random := rand.New(rand.NewPCG(1, 1))
	objects := make([]manifest.Object, count)
	for n := range objects {
		spec := []byte(`{"nets":[`)
		for range addressesEach {
			spec = fmt.Appendf(spec, `"%d.%d.%d.%d/32",`, 1+random.IntN(223), random.IntN(256), random.IntN(256), random.IntN(256))
		}
		objects[n] = own("NetworkSet", "lists", fmt.Sprint("set-", n), append(spec[:len(spec)-1], "]}"...))
	}
	return manifest.NewSet(objects...)
}

// Noise returns an object of about size bytes that hardly compresses.
func Noise(name string, size int, seed uint64) manifest.Object {
	return own("NetworkSet", "noise", name, fmt.Appendf(nil, `{"noise":%q}`, RandomText(size, seed)))
}

// RandomText returns about size bytes that hardly compress.
func RandomText(size int, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 2))
	data := make([]byte, size*3/4)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return base64.StdEncoding.EncodeToString(data)
}

// Replace returns a copy of set that has o in place of the object with its ID.
func Replace(set manifest.Set, o manifest.Object) manifest.Set {
	set = slices.Clone(set)
	set[slices.IndexFunc(set, func(old manifest.Object) bool { return old.ID == o.ID })] = o
	return set
}
