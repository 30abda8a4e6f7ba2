package review

import (
	"path"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
)

// identityKey describes a cluster in one way, or returns "" if it cannot.
type identityKey func(dir string, config *netconfig.Config) string

// identityKeys match a removed directory with an added one, to detect a rename. The most reliable comes first.
var identityKeys = []identityKey{
	func(dir string, _ *netconfig.Config) string { return path.Base(dir) },
	func(_ string, config *netconfig.Config) string {
		if config == nil {
			return ""
		}
		return encode(config.Spec)
	},
	func(_ string, config *netconfig.Config) string {
		if config == nil {
			return ""
		}
		return strings.Join(podRanges(config.Spec), " ")
	},
}

// pair matches the base's clusters with the head's. Both lists are sorted.
func (c Comparison) pair(before, after []string) []move {
	var moves []move
	removed, added := map[string]*netconfig.Config{}, map[string]*netconfig.Config{}
	lacks := func(tree repo.Tree, dir string, other []string, into map[string]*netconfig.Config) bool {
		_, found := slices.BinarySearch(other, dir)
		if !found {
			into[dir], _ = netconfig.Load(tree, dir)
		}
		return !found
	}
	for _, dir := range before {
		if !lacks(c.Base, dir, after, removed) {
			moves = append(moves, move{dir, dir})
		}
	}
	for _, dir := range after {
		lacks(c.Head, dir, before, added)
	}
	for _, keyOf := range identityKeys {
		candidates := groupBy(added, keyOf)
		for key, from := range groupBy(removed, keyOf) {
			if to := candidates[key]; key != "" && len(from) == 1 && len(to) == 1 {
				moves = append(moves, move{from[0], to[0]})
				delete(removed, from[0])
				delete(added, to[0])
			}
		}
	}
	for dir := range removed {
		moves = append(moves, move{from: dir})
	}
	for dir := range added {
		moves = append(moves, move{to: dir})
	}
	return moves
}

func groupBy(configs map[string]*netconfig.Config, keyOf identityKey) map[string][]string {
	groups := map[string][]string{}
	for dir, config := range configs {
		key := keyOf(dir, config)
		groups[key] = append(groups[key], dir)
	}
	return groups
}
