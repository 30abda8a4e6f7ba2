package calico

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// ParseCIDR parses a range without host bits. The error is a diag.Problem without a position.
func ParseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || prefix.Addr().Is4In6():
		return netip.Prefix{}, diag.Problem{
			Message: diag.Quote(text) + " is not a CIDR",
			Fix:     "write one range, such as 10.244.0.0/16 or fd00:10::/48",
		}
	case prefix != prefix.Masked():
		return netip.Prefix{}, diag.Problem{Message: text + " has host bits set", Fix: "did you mean " + prefix.Masked().String() + "?"}
	}
	return prefix, nil
}

// DefaultBlockSize returns the block size of a pool that declares none.
func DefaultBlockSize(ipv6 bool) int32 {
	if ipv6 {
		return 122
	}
	return 26
}

// maxBlockBits is the width of the largest block.
const maxBlockBits = 12

// BlockSizes returns the least and the greatest blockSize of a pool. Only a disabled one may be smaller than a block.
func BlockSizes(pool netip.Prefix, disabled bool) (low, high int) {
	high = pool.Addr().BitLen()
	if disabled {
		return high - maxBlockBits, high
	}
	return max(high-maxBlockBits, pool.Bits()), high
}

// IsIPv6 tells a range's family from its text, valid or not.
func IsIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

var unroutable = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/64"),
}

// Unroutable returns the reserved range that a pool overlaps, of those that Calico's API does not refuse.
func Unroutable(pool netip.Prefix) (netip.Prefix, bool) {
	i := slices.IndexFunc(unroutable, pool.Overlaps)
	if i < 0 {
		return netip.Prefix{}, false
	}
	return unroutable[i], true
}

// ShareOf returns how much of a pool some ranges cover, from 0 to 1.
func ShareOf(pool netip.Prefix, ranges []netip.Prefix) float64 {
	var overlapping []netip.Prefix
	for _, r := range ranges {
		if r.Overlaps(pool) {
			overlapping = append(overlapping, r)
		}
	}
	// A range then comes before those inside it.
	slices.SortFunc(overlapping, netip.Prefix.Compare)
	var share float64
	var counted netip.Prefix
	for _, r := range overlapping {
		if !r.Overlaps(counted) {
			share, counted = share+math.Ldexp(1, min(pool.Bits()-r.Bits(), 0)), r
		}
	}
	return share
}
