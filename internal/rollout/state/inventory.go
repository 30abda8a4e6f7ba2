package state

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// WriteState says how far an object has been written. Its values are stored.
type WriteState string

// The write states.
const (
	// NotOwned: not in the inventory.
	NotOwned WriteState = ""
	// Intended: recorded, but perhaps never written by us.
	Intended WriteState = "intended"
	// Changing: ours, and a new version is to be written.
	Changing WriteState = "changing"
	// Written: any difference from the render in force is drift.
	Written WriteState = "written"
)

// Item is one object that we own. Its JSON is stored.
type Item struct {
	manifest.ID
	Version string     `json:"version"`
	State   WriteState `json:"phase"`
	// Found marks an intended object that was there before we meant to write it.
	Found bool `json:"found,omitempty"`
	// LeftOver marks a pending object that a rollout has finished without. Later ones do not wait for it either.
	LeftOver bool `json:"leftOver,omitempty"`
	// Mutated lists the fields to which admission has given another value than ours.
	Mutated []string `json:"mutated,omitempty"`
	// Whole marks a policy in which additions are drift. One that the first release has written lacks it until it is first compared.
	Whole bool `json:"whole,omitempty"`
	// Additions lists the fields that this first comparison found added, each with a digest of its value. They stay until the object is written again.
	Additions []string `json:"additions,omitempty"`
	// Twin marks a policy that is not ours, and that is deleted once the policy which takes it over is written.
	Twin bool `json:"twin,omitempty"`
}

// Item returns an object's entry, which is zero if the object is not ours.
func (s State) Item(id manifest.ID) Item {
	i, ok := slices.BinarySearchFunc(s.Inventory, id, func(e Item, id manifest.ID) int { return manifest.Compare(e.ID, id) })
	if !ok {
		return Item{}
	}
	return s.Inventory[i]
}

// Owns reports whether an object is in the inventory.
func (s State) Owns(id manifest.ID) bool { return s.Item(id).State != NotOwned }

// Split sorts the objects in force by whether they are written, and returns with them what
// we own but is no longer in force. All three are in apply order.
func (s State) Split() (written, pending manifest.Set, stale []Item) {
	inventory := s.Inventory
	written = make(manifest.Set, 0, len(inventory))
	for _, o := range s.InForce() {
		for len(inventory) > 0 && manifest.Compare(inventory[0].ID, o.ID) < 0 {
			stale, inventory = append(stale, inventory[0]), inventory[1:]
		}
		writeState := NotOwned
		if len(inventory) > 0 && inventory[0].ID == o.ID {
			writeState, inventory = inventory[0].State, inventory[1:]
		}
		if writeState == Written {
			written = append(written, o)
		} else {
			pending = append(pending, o)
		}
	}
	return written, pending, append(stale, inventory...)
}

// RecordWritten notes that the version in force of these objects is in the cluster.
func (s State) RecordWritten(ids ...manifest.ID) State {
	return s.editItems(ids, func(item *Item) {
		*item = Item{ID: item.ID, Version: item.Version, State: Written, Mutated: item.Mutated, Whole: item.IsPolicy()}
	})
}

// RecordAdditions notes which additions stay in written policies. After a policy's first comparison they can only get fewer.
func (s State) RecordAdditions(fields map[manifest.ID][]string) State {
	var changed []manifest.ID
	for id, found := range fields {
		item := s.Item(id)
		isGone := func(field string) bool { return !slices.Contains(found, field) }
		if item.State == Written && (!item.Whole || slices.ContainsFunc(item.Additions, isGone)) {
			changed = append(changed, id)
		}
	}
	return s.editItems(changed, func(item *Item) {
		var staying []string
		for _, field := range fields[item.ID] {
			if !item.Whole || slices.Contains(item.Additions, field) {
				staying = append(staying, field)
			}
		}
		item.Whole, item.Additions = true, staying
	})
}

// MayHaveAdditions reports whether the object is a policy that is allowed to hold more than is declared.
func (item Item) MayHaveAdditions() bool {
	return item.IsPolicy() && (!item.Whole || len(item.Additions) > 0)
}

// RecordMutated adds to the fields of objects that admission is known to change.
func (s State) RecordMutated(fields map[manifest.ID][]string) State {
	var grown []manifest.ID
	for id, found := range fields {
		item := s.Item(id)
		isNew := func(field string) bool { return !slices.Contains(item.Mutated, field) }
		if item.State != NotOwned && slices.ContainsFunc(found, isNew) {
			grown = append(grown, id)
		}
	}
	return s.editItems(grown, func(item *Item) {
		item.Mutated = slices.Compact(slices.Sorted(slices.Values(slices.Concat(item.Mutated, fields[item.ID]))))
	})
}

// RecordGone takes objects out of the inventory.
func (s State) RecordGone(ids ...manifest.ID) State {
	if len(ids) == 0 {
		return s
	}
	s = s.editItems(ids, func(item *Item) { item.State = NotOwned })
	s.Inventory = slices.DeleteFunc(s.Inventory, func(item Item) bool { return item.State == NotOwned })
	return s
}

// WithInventoryOf adds the objects that only another state lists. They may be
// somebody else's by now, so they are pruned only if they bear our field manager.
func (s State) WithInventoryOf(other State) State {
	inventory := slices.Clone(s.Inventory)
	for _, item := range other.Inventory {
		if !s.Owns(item.ID) {
			inventory = append(inventory, Item{ID: item.ID, Version: item.Version, State: Intended, Found: true})
		}
	}
	s.Inventory = sortItems(inventory)
	return s
}

// withTwins adds to the inventory those of the objects found that the target replaces.
func (s State) withTwins(found, target manifest.Set) State {
	inventory := slices.Clone(s.Inventory)
	for _, o := range found {
		if target.Replaces(o.ID) && !s.Owns(o.ID) {
			inventory = append(inventory, Item{ID: o.ID, Version: o.Version, State: Intended, Found: true, Twin: true})
		}
	}
	s.Inventory = sortItems(inventory)
	return s
}

// editItems changes a copy of the inventory.
func (s State) editItems(ids []manifest.ID, edit func(*Item)) State {
	if len(ids) == 0 {
		return s
	}
	s.Inventory = slices.Clone(s.Inventory)
	for _, id := range ids {
		if i, ok := slices.BinarySearchFunc(s.Inventory, id, func(e Item, id manifest.ID) int { return manifest.Compare(e.ID, id) }); ok {
			edit(&s.Inventory[i])
		}
	}
	return s
}

func sortItems(items []Item) []Item {
	slices.SortFunc(items, func(a, b Item) int { return manifest.Compare(a.ID, b.ID) })
	return items
}

// enter puts a rollout's current stage in force, and records the intent to write it.
func (s State) enter(rollout *Rollout) State {
	before, stage := s.InForce(), rollout.Stage().Objects
	inventory := slices.DeleteFunc(slices.Clone(s.Inventory), func(item Item) bool { return stage.Has(item.ID) })
	for _, o := range stage {
		item := s.Item(o.ID)
		item.ID, item.Version = o.ID, o.Version
		switch old, _ := before.Get(o.ID); {
		case item.State == NotOwned:
			item.State = Intended
		case old.Hash == o.Hash:
		case item.State == Written:
			item.State = Changing
		default:
			item.LeftOver = false
		}
		inventory = append(inventory, item)
	}
	s.Rollout, s.Inventory = rollout, sortItems(inventory)
	return s
}
