package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// MaxRenderBytes is the limit for one render: its objects as JSON, plus objectOverhead for each.
	// The bounds of the format leave room for the other renders, the stages and the history beside it.
	MaxRenderBytes = 128 << 20
	// objectOverhead stands for an object's entries in the inventory and in each set, and so bounds their number.
	objectOverhead = 512
)

// CheckSize refuses a render that is too large to be stored. It counts bytes
// before compression, so the answer depends on nothing but the render.
func CheckSize(objects manifest.Set) error {
	size := 0
	for i := range objects {
		size += len(objects[i].JSON) + objectOverhead
	}
	if size <= MaxRenderBytes {
		return nil
	}
	return fmt.Errorf("the render takes %s in %d objects, and the limit is %s; the largest are %s; "+
		"remove or merge objects of your own, or apply some of them with another tool",
		formatBytes(size), len(objects), formatBytes(MaxRenderBytes), describeLargest(objects, 3))
}

func describeLargest(objects manifest.Set, count int) string {
	var largest []manifest.Object
	for _, o := range objects {
		largest = append(largest, o)
		slices.SortStableFunc(largest, func(a, b manifest.Object) int { return cmp.Compare(len(b.JSON), len(a.JSON)) })
		largest = largest[:min(len(largest), count)]
	}
	names := make([]string, len(largest))
	for i, o := range largest {
		names[i] = fmt.Sprintf("%s (%s)", o.ID, formatBytes(len(o.JSON)))
	}
	return strings.Join(names, ", ")
}

// formatBytes rounds up, so that a size over a limit never reads as equal to it.
func formatBytes(size int) string {
	unit, name := 1<<20, "MiB"
	if size < unit {
		unit, name = 1<<10, "KiB"
	}
	tenths := (int64(size)*10 + int64(unit) - 1) / int64(unit)
	return fmt.Sprintf("%g %s", float64(tenths)/10, name)
}
