package netconfig

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// withComponents returns a layer in which components is the whole list, after addComponents and removeComponents.
func (l *loader) withComponents(layer, inherited *value) *value {
	own, add, remove := layer.get("components"), layer.get("addComponents"), layer.get("removeComponents")
	if own != nil && len(own.children) > 0 {
		l.warnOfDropped(own, inherited, add, remove)
	}
	if add == nil && remove == nil {
		return layer
	}
	start := inherited
	if own != nil {
		start = own
	}
	list := &value{key: "components", children: slices.Clone(start.entries())}
	for _, entry := range remove.entries() {
		if inherited.get(entry.key) == nil && !entry.invalid {
			l.warn(entry, "removes "+diag.Quote(entry.key)+", which no extended file has", "correct the path, or delete this entry")
		}
		list.at, list.field = remove.at, remove.field
		list.children = slices.DeleteFunc(list.children, func(v *value) bool { return v.key == entry.key })
	}
	for _, entry := range add.entries() {
		if list.at, list.field = add.at, add.field; list.get(entry.key) == nil {
			list.children = append(list.children, entry)
		}
	}
	edited := *layer
	edited.children = append(slices.DeleteFunc(slices.Clone(layer.children), func(v *value) bool { return v == own || v == add || v == remove }), list)
	return &edited
}

// warnOfDropped names the components that a list replaces without saying so. They may hold a fleet's baseline policies.
func (l *loader) warnOfDropped(own, inherited, add, remove *value) {
	var dropped []string
	for _, entry := range inherited.entries() {
		if own.get(entry.key) == nil && add.get(entry.key) == nil && remove.get(entry.key) == nil {
			dropped = append(dropped, entry.key)
		}
	}
	if len(dropped) > 0 {
		l.warn(own, "replaces the list of "+inherited.at.File+", and so drops "+diag.Enumerate(dropped, 5),
			"use addComponents to keep that, or list it in removeComponents")
	}
}
