package policytest

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Options say what to generate.
type Options struct {
	// Version is Calico's, such as v3.31.7.
	Version string
	// HostPolicies adds policies that are meant for nodes, some with applyOnForward, preDNAT or doNotTrack.
	HostPolicies bool
	// HostEndpoints adds host endpoints for some of the world's nodes.
	HostEndpoints bool
}

// Item is one object in its two forms.
type Item struct {
	Stored manifest.Object
	// V3 is what a user would give to Calico's API to have Stored. It equals Stored for Kubernetes' kinds, and
	// for what that API never stores: a policy without types or in a missing tier, or in v3.31 a name without its tier.
	V3 manifest.Object
}

// Items have distinct IDs.
type Items []Item

// Stored returns the objects as the datastore holds them.
func (items Items) Stored() manifest.Set {
	var objects []manifest.Object
	for _, item := range items {
		objects = append(objects, item.Stored)
	}
	return manifest.NewSet(objects...)
}

// Generate returns some tiers, sets and policies of every kind that the release enforces or stages.
// Calico's built-in tiers are not among them.
func Generate(random *rand.Rand, options Options) Items {
	g := &generator{Rand: random, Options: options}
	g.addTiers()
	g.repeat(1, 4, g.addSet)
	g.repeat(2, 8, g.addPolicy)
	g.repeat(0, 1, g.addStagedPolicy)
	g.repeat(0, 2, g.addKubernetesPolicy)
	g.repeat(0, 2, g.addAdminPolicy)
	if options.HostPolicies {
		g.repeat(1, 5, g.addHostPolicy)
	}
	if options.HostEndpoints {
		g.addHostEndpoints()
	}
	return g.items
}

type generator struct {
	*rand.Rand
	Options
	tiers []string
	items Items
}

// fields is a part of an object for which the project has no type.
type fields = map[string]any

func (g *generator) isV331() bool { return strings.HasPrefix(g.Version, "v3.31.") }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) repeat(least, most int, do func()) {
	for range least + g.IntN(most-least+1) {
		do()
	}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some picks from one to most of the choices.
func some[T any](g *generator, most int, choices ...T) []T {
	shuffled := slices.Clone(choices)
	g.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:1+g.IntN(min(most, len(shuffled)))]
}

// name picks from names that sort differently with and without a separator behind them, since names break ties.
func (g *generator) name() string { return pick(g, "a", "a-b", "a1", "bank", "c", "m", "shop", "z") }

func (g *generator) namespace() string { return pick(g, "bank", "labs", "shop") }

// add drops an item that would share a name with an earlier one, in either form.
func (g *generator) add(item Item) {
	isTwin := func(other Item) bool {
		a, b := other.Stored.ID, item.Stored.ID
		a.Name, b.Name = strings.TrimPrefix(a.Name, "default."), strings.TrimPrefix(b.Name, "default.")
		return a == b
	}
	if !slices.ContainsFunc(g.items, isTwin) {
		g.items = append(g.items, item)
	}
}

// The API versions of Calico's two forms.
const (
	StoredAPI = manifest.CalicoGroup + "/v1"
	V3API     = "projectcalico.org/v3"
)

// Object builds an object. The namespace and the labels may be empty.
func Object(apiVersion, kind, namespace, name string, own map[string]string, spec any) manifest.Object {
	metadata := fields{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	if len(own) > 0 {
		metadata["labels"] = own
	}
	data, err := json.Marshal(fields{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec})
	if err != nil {
		panic(err)
	}
	object, err := manifest.FromJSON(data)
	if err != nil {
		panic(err)
	}
	return object
}

// addInBothForms is for the kinds that Calico's API stores as they are written.
func (g *generator) addInBothForms(kind, namespace, name string, own labels, spec any) {
	g.add(Item{Stored: Object(StoredAPI, kind, namespace, name, own, spec), V3: Object(V3API, kind, namespace, name, own, spec)})
}

func (g *generator) addInOneForm(object manifest.Object) { g.add(Item{Stored: object, V3: object}) }
