package traffic

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/netip"
	"slices"
	"sort"

	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// addressClasses sorts all addresses into classes that no list of ranges tells apart, so that a set
// of a million addresses costs a diagram one value. Classes are numbered by their first address.
type addressClasses struct {
	// spans cover all addresses, IPv4 first.
	spans []span
	// firsts holds each class's first address.
	firsts []netip.Addr
	// largestOf is filled on first use.
	largestOf map[int]uint32
}

// span is a run of addresses of one class. It ends where the next begins.
type span struct {
	first netip.Addr
	class uint32
}

var (
	allIPv4 = datastore.NetsOf(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
	allIPv6 = datastore.NetsOf(netip.PrefixFrom(netip.IPv6Unspecified(), 0))
)

func family(version int) *datastore.Nets {
	if version == 6 {
		return allIPv6
	}
	return allIPv4
}

func lastOf(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for i := range bytes {
		bytes[i] |= 0xff >> min(max(prefix.Bits()-8*i, 0), 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}

// after goes on from the last IPv4 address to the first IPv6 one. It is invalid after the last of those.
func after(address netip.Addr) netip.Addr {
	if next := address.Next(); next.IsValid() || address.Is6() {
		return next
	}
	return netip.IPv6Unspecified()
}

// outermost returns the ranges that no other contains, in order.
func outermost(prefixes []netip.Prefix) []netip.Prefix {
	sorted := slices.SortedFunc(slices.Values(prefixes), netip.Prefix.Compare)
	kept := sorted[:0]
	for _, prefix := range sorted {
		if len(kept) == 0 || !kept[len(kept)-1].Contains(prefix.Addr()) {
			kept = append(kept, prefix)
		}
	}
	return kept
}

// classify sweeps over the addresses, and knows the lists that hold the current one by the XOR of their digests.
func classify(lists []*datastore.Nets) *addressClasses {
	type border struct {
		at   netip.Addr
		list *datastore.Nets
	}
	var borders []border
	seen := map[[sha256.Size]byte]bool{}
	for _, list := range append(lists, allIPv4, allIPv6) {
		if list == nil || seen[list.Digest] {
			continue
		}
		seen[list.Digest] = true
		for _, prefix := range outermost(list.Prefixes) {
			borders = append(borders, border{prefix.Addr(), list})
			if end := after(lastOf(prefix)); end.IsValid() {
				borders = append(borders, border{end, list})
			}
		}
	}
	slices.SortFunc(borders, func(a, b border) int { return a.at.Compare(b.at) })
	c, classes := &addressClasses{largestOf: map[int]uint32{}}, map[[sha256.Size]byte]uint32{}
	var inside [sha256.Size]byte
	for i, b := range borders {
		subtle.XORBytes(inside[:], inside[:], b.list.Digest[:])
		if i+1 < len(borders) && borders[i+1].at == b.at {
			continue
		}
		class, known := classes[inside]
		if !known {
			class = uint32(len(c.firsts))
			classes[inside], c.firsts = class, append(c.firsts, b.at)
		}
		c.spans = append(c.spans, span{b.at, class})
	}
	return c
}

// ofList returns the classes of a list that classify was given. Each lies wholly inside it.
func (c *addressClasses) ofList(list *datastore.Nets) []diagram.Range {
	var classes []diagram.Range
	for _, prefix := range list.Prefixes {
		first, _ := slices.BinarySearchFunc(c.firsts, prefix.Addr(), netip.Addr.Compare)
		end := first
		if first < len(c.firsts) && prefix.Contains(c.firsts[first]) {
			end += sort.Search(len(c.firsts)-first, func(i int) bool { return !prefix.Contains(c.firsts[first+i]) })
			classes = append(classes, diagram.Range{First: uint32(first), Last: uint32(end - 1)})
		}
	}
	return diagram.Merge(classes)
}

// touching returns the classes of which any range holds an address.
func (c *addressClasses) touching(prefixes ...netip.Prefix) []diagram.Range {
	var classes []diagram.Range
	for _, prefix := range prefixes {
		i := sort.Search(len(c.spans), func(i int) bool { return prefix.Addr().Less(c.spans[i].first) }) - 1
		classes = append(classes, diagram.One(c.spans[i].class))
		for i++; i < len(c.spans) && prefix.Contains(c.spans[i].first); i++ {
			classes = append(classes, diagram.One(c.spans[i].class))
		}
	}
	return diagram.Merge(classes)
}

func (c *addressClasses) lastOfSpan(i int) netip.Addr {
	switch {
	case i+1 == len(c.spans):
		return lastOf(allIPv6.Prefixes[0])
	case c.spans[i+1].first == netip.IPv6Unspecified():
		return lastOf(allIPv4.Prefixes[0])
	}
	return c.spans[i+1].first.Prev()
}

// largest returns the class of a family that has the most addresses: the one that stands for the internet.
func (c *addressClasses) largest(version int) uint32 {
	if class, known := c.largestOf[version]; known {
		return class
	}
	sizes := make([]float64, len(c.firsts))
	for i, s := range c.spans {
		if s.first.Is6() == (version == 6) {
			sizes[s.class] += magnitude(c.lastOfSpan(i)) - magnitude(s.first) + 1
		}
	}
	c.largestOf[version] = uint32(slices.Index(sizes, slices.Max(sizes)))
	return c.largestOf[version]
}

func magnitude(address netip.Addr) (value float64) {
	for _, b := range address.AsSlice() {
		value = value*256 + float64(b)
	}
	return value
}

// runs names the first runs of addresses in some classes, and says whether that is all of them.
func (c *addressClasses) runs(classes []diagram.Range, limit int) (names []string, complete bool) {
	for i := 0; i < len(c.spans); i++ {
		if !contains(classes, c.spans[i].class) {
			continue
		}
		if len(names) == limit {
			return names, false
		}
		first := c.spans[i].first
		for i+1 < len(c.spans) && contains(classes, c.spans[i+1].class) && c.spans[i+1].first.Is6() == first.Is6() {
			i++
		}
		names = append(names, runName(first, c.lastOfSpan(i)))
	}
	return names, true
}

func runName(first, last netip.Addr) string {
	if first == last {
		return first.String()
	}
	for bits := range first.BitLen() {
		if prefix := netip.PrefixFrom(first, bits); prefix == prefix.Masked() && lastOf(prefix) == last {
			return prefix.String()
		}
	}
	return first.String() + "-" + last.String()
}

// contains needs merged ranges.
func contains(ranges []diagram.Range, value uint32) bool {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].Last >= value })
	return i < len(ranges) && ranges[i].First <= value
}

func prefixesOf(addresses []netip.Addr) []netip.Prefix {
	prefixes := make([]netip.Prefix, len(addresses))
	for i, address := range addresses {
		prefixes[i] = netip.PrefixFrom(address, address.BitLen())
	}
	return prefixes
}
