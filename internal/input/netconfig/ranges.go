package netconfig

import (
	"cmp"
	"fmt"
	"strings"
)

// wholeNumber starts the fix for a number that cannot be read.
const wholeNumber = "write a whole number"

const (
	minMTU, minIPv6MTU = 576, 1280
	jumboMTU           = 9216
)

// narrowed holds the fix for each number whose range depends on other
// fields. Its tag is wider than the checks, so a message must not quote that.
var narrowed = map[string]string{
	"mtu":       wholeNumber + " of bytes, or 0 to detect it",
	"vethMTU":   wholeNumber + " of bytes, or 0 to detect it",
	"blockSize": wholeNumber + ", the prefix length of a node's block, or remove it for the default",
}

func between(low, high int64) string { return fmt.Sprintf("%s from %d to %d", wholeNumber, low, high) }

// setRangeFix gives a narrowed number that could not be read its range in this cluster.
func (c *checker) setRangeFix(field, fix string) {
	v, set := c.config.find(field)
	if !set {
		return
	}
	for i, p := range c.report.problems {
		if p.Position == v.at && p.Field == v.field && strings.HasPrefix(p.Fix, wholeNumber) {
			c.report.problems[i].Fix = fix
		}
	}
}

func (c *checker) checkMTU() {
	const field = "spec.mtu"
	lowest, highest := int32(minMTU), cmp.Or(c.Cluster.NodeMTU, jumboMTU)
	if c.hasFamily(true) {
		lowest = minIPv6MTU
	}
	fix := between(int64(lowest), int64(highest)) + ", or 0 to detect it"
	if lowest > highest {
		fix = "raise spec.cluster.nodeMTU, which is too small for IPv6"
	}
	c.setRangeFix(field, fix)
	switch mtu := c.MTU; {
	case mtu == 0:
	case mtu < minMTU:
		c.fail(field, fmt.Sprintf("%d is too small", mtu), fix)
	case mtu < lowest:
		c.fail(field, fmt.Sprintf("%d is too small for the IPv6 pool in spec.ipPools", mtu), fix)
	case c.Cluster.NodeMTU != 0:
		c.conflict(mtu > highest, field, "spec.cluster.nodeMTU", "long packets would be dropped", fix)
	case mtu > highest:
		c.fail(field, fmt.Sprintf("%d is above %d, the largest jumbo frame", mtu, highest),
			"lower it, or state a larger spec.cluster.nodeMTU")
	}
}
