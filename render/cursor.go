package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// cursor is a place in an object, which need not exist yet. The zero cursor is
// nowhere: what is written to it is dropped.
type cursor struct {
	editor *editor
	topic  string
	target manifest.ID
	path   []string
}

func (c cursor) at(keys ...string) cursor {
	c.path = slices.Concat(c.path, keys)
	return c
}

func (c cursor) get() any {
	if c.editor == nil {
		return nil
	}
	var value any = c.editor.decoded[c.target]
	for _, key := range c.path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

func (c cursor) text() string {
	text, _ := c.get().(string)
	return text
}

// items returns the elements of the list at c.
func (c cursor) items() []cursor {
	list, _ := c.get().([]any)
	items := make([]cursor, len(list))
	for i := range list {
		items[i] = c.at(strconv.Itoa(i))
	}
	return items
}

// find returns the element of the list at c whose field has the value.
func (c cursor) find(field, value string) (cursor, bool) {
	list, _ := c.get().([]any)
	for i, item := range list {
		if fields, ok := item.(map[string]any); ok && fields[field] == value {
			return c.at(strconv.Itoa(i)), true
		}
	}
	return cursor{}, false
}

// named returns the element with that name, which must exist.
func (c cursor) named(name string) cursor {
	item, ok := c.find("name", name)
	if !ok && c.editor != nil {
		c.editor.missing = append(c.editor.missing, fmt.Sprintf("%s in the %s of %s", name, c.path[len(c.path)-1], c.target))
	}
	return item
}

func (c cursor) split() (parent cursor, key string) {
	last := len(c.path) - 1
	key, c.path = c.path[last], c.path[:last]
	return c, key
}

// set writes a value, making the maps above it as needed.
func (c cursor) set(value any) {
	if c.editor == nil {
		return
	}
	if value = toJSONValue(value); reflect.DeepEqual(c.get(), value) {
		return
	}
	parent, key := c.split()
	switch container := parent.get().(type) {
	case map[string]any:
		c.record("add", value)
		container[key] = value
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i < len(container) {
			c.record("replace", value)
			container[i] = value
			return
		}
		c.editor.missing = append(c.editor.missing, strings.Join(c.path, ".")+" of "+c.target.String())
	default:
		parent.set(map[string]any{key: value})
	}
}

// setAll writes each entry into the map at c.
func (c cursor) setAll(values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		c.at(key).set(values[key])
	}
}

// push appends to the list at c, which is the value of a field.
func (c cursor) push(value any) {
	list, ok := c.get().([]any)
	if !ok {
		c.set([]any{value})
		return
	}
	c.at("-").record("add", value)
	c.store(append(list, toJSONValue(value)))
}

// remove deletes what is at c, if anything is.
func (c cursor) remove() {
	if c.editor == nil {
		return
	}
	parent, key := c.split()
	switch container := parent.get().(type) {
	case map[string]any:
		if _, ok := container[key]; ok {
			c.record("remove", nil)
			delete(container, key)
		}
	case []any:
		i, _ := strconv.Atoi(key)
		c.record("remove", nil)
		parent.store(slices.Delete(container, i, i+1))
	}
}

// removeIfEmpty deletes the map at c if nothing is left in it.
func (c cursor) removeIfEmpty() {
	if fields, ok := c.get().(map[string]any); ok && len(fields) == 0 {
		c.remove()
	}
}

// store replaces a field's list after an operation that was already recorded.
func (c cursor) store(list []any) {
	parent, key := c.split()
	if fields, ok := parent.get().(map[string]any); ok {
		fields[key] = list
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (c cursor) record(op string, value any) {
	// Patches stay in the order of their operations, since those address lists by position.
	e := c.editor
	i := len(e.patches) - 1
	for i >= 0 && e.patches[i].target != c.target {
		i--
	}
	if i < 0 || e.patches[i].topic != c.topic {
		i, e.patches = len(e.patches), append(e.patches, &patch{topic: c.topic, target: c.target})
	}
	recorded := operation{Op: op}
	for _, key := range c.path {
		recorded.Path += "/" + pointerEscapes.Replace(key)
	}
	if value != nil {
		recorded.Value = mustJSON(value)
	}
	e.patches[i].ops = append(e.patches[i].ops, recorded)
}

// pod returns a workload's pod spec.
func (c cursor) pod() cursor { return c.at("spec", "template", "spec") }

// container returns a workload's container.
func (c cursor) container(name string) cursor { return c.pod().at("containers").named(name) }

// setEnv sets a container's variable.
func (c cursor) setEnv(name, value string) {
	variable := map[string]string{"name": name}
	if value != "" {
		variable["value"] = value
	}
	if existing, ok := c.at("env").find("name", name); ok {
		existing.set(variable)
	} else {
		c.at("env").push(variable)
	}
}

// unsetEnv removes a container's variable.
func (c cursor) unsetEnv(name string) {
	if existing, ok := c.at("env").find("name", name); ok {
		existing.remove()
	}
}

// setFlag gives a flag, in the list of arguments at c, a value.
func (c cursor) setFlag(flag, value string) {
	for _, argument := range c.items() {
		if strings.HasPrefix(argument.text(), flag+"=") {
			argument.set(flag + "=" + value)
			return
		}
	}
	c.push(flag + "=" + value)
}
