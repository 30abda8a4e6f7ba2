package pack

import (
	"encoding/binary"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// baseRef names a delta's base, by one of its fields.
type baseRef struct {
	position int64
	hash     plumbing.Hash
}

// deferred is a delta that is kept in the spool until its base is known.
type deferred struct {
	position           int64
	instructions, base extent
}

func (r *reader) readDelta(position int64, ref baseRef, size int64) error {
	base, ok := r.byPosition[ref.position]
	if !ok {
		base, ok = r.store.objects[ref.hash]
	}
	if ok {
		return r.apply(position, base, r.inflater)
	}
	instructions, err := r.reserve(plumbing.REFDeltaObject, size)
	if err != nil {
		return err
	}
	r.waiting[ref] = append(r.waiting[ref], deferred{position: position, instructions: instructions})
	return r.copy(r.inflater, size)
}

func (r *reader) release(ref baseRef, base extent) {
	for _, delta := range r.waiting[ref] {
		delta.base = base
		r.ready = append(r.ready, delta)
	}
	delete(r.waiting, ref)
}

func (r *reader) applyDeferred() error {
	for len(r.ready) > 0 {
		next := r.ready[0]
		r.ready = r.ready[1:]
		instructions := io.NewSectionReader(r.store.spool, next.instructions.offset, next.instructions.size)
		if err := r.apply(next.position, next.base, instructions); err != nil {
			return err
		}
	}
	if len(r.waiting) > 0 {
		return ErrCorrupt
	}
	return nil
}

// apply streams a delta's result into the spool, reading its base from there.
func (r *reader) apply(position int64, base extent, instructions io.Reader) error {
	r.delta.Reset(instructions)
	baseSize, err := binary.ReadUvarint(r.delta)
	if err != nil {
		return err
	}
	size, err := binary.ReadUvarint(r.delta)
	if err != nil {
		return err
	}
	if baseSize != uint64(base.size) {
		return ErrCorrupt
	}
	return r.add(position, base.kind, int64(size), func() error {
		for left := int64(size); left > 0; {
			written, err := r.step(base, left)
			if err != nil {
				return err
			}
			left -= written
		}
		return expectEnd(r.delta, r.buffer)
	})
}

// step runs one instruction: insert the bytes that follow, or copy from the base.
func (r *reader) step(base extent, left int64) (int64, error) {
	op, err := r.delta.ReadByte()
	if err != nil {
		return 0, err
	}
	if op&0x80 == 0 {
		if op == 0 || int64(op) > left {
			return 0, ErrCorrupt
		}
		return int64(op), r.copy(r.delta, int64(op))
	}
	// Each of the low seven bits says whether a byte follows: four of offset, three of length.
	var operands int64
	for bit := range 7 {
		if op&(1<<bit) != 0 {
			b, err := r.delta.ReadByte()
			if err != nil {
				return 0, err
			}
			operands |= int64(b) << (8 * bit)
		}
	}
	offset, length := operands&0xffffffff, operands>>32
	if length == 0 {
		length = 0x10000
	}
	if length > left || offset+length > base.size {
		return 0, ErrCorrupt
	}
	return length, r.copy(io.NewSectionReader(r.store.spool, base.offset+offset, length), length)
}
