package plan

import (
	"math"
	"slices"
)

// Room is the size of the pools that serve the pods of one family.
type Room struct {
	Family string `json:"family"`
	// Under calico-ipam each node needs a block, so Blocks is the most nodes.
	Blocks     int64 `json:"blocks"`
	BlocksUsed int64 `json:"blocksUsed,omitempty"`
	// Addresses is the most pods.
	Addresses int64 `json:"addresses"`
}

// Rooms sums up the pools by family, IPv4 first. Sums stop at the largest int64.
func Rooms(pools []Pool) []Room {
	rooms := []Room{{Family: "IPv4"}, {Family: "IPv6"}}
	add := func(sum *int64, n int64) { *sum += min(n, powerOfTwo(63)-*sum) }
	for _, pool := range pools {
		room := &rooms[0]
		if pool.CIDR.Addr().Is6() {
			room = &rooms[1]
		}
		if pool.ServesPods() {
			add(&room.Blocks, pool.Capacity())
			add(&room.BlocksUsed, int64(pool.Blocks))
			add(&room.Addresses, pool.Addresses())
		}
	}
	return slices.DeleteFunc(rooms, func(r Room) bool { return r.Addresses == 0 })
}

// Capacity counts the pool's blocks, up to the largest int64.
func (p Pool) Capacity() int64 { return powerOfTwo(p.BlockSize - p.CIDR.Bits()) }

// Addresses counts the pool's addresses, up to the largest int64.
func (p Pool) Addresses() int64 { return powerOfTwo(p.CIDR.Addr().BitLen() - p.CIDR.Bits()) }

func powerOfTwo(bits int) int64 {
	switch {
	case bits < 0:
		return 0
	case bits >= 63:
		return math.MaxInt64
	}
	return 1 << bits
}
