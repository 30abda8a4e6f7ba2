package pack

import (
	"bufio"
	"compress/zlib"
	"context"
	"crypto"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
	githash "github.com/go-git/go-git/v5/plumbing/hash"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

// MaxObjects bounds the index, which is all that stays in memory.
const MaxObjects = 250_000

// Errors for a pack that is refused.
var (
	ErrTooLarge = errors.New("the objects are too large")
	ErrTooMany  = fmt.Errorf("there are more than %d files, directories and commits", MaxObjects)
	ErrCorrupt  = errors.New("the pack is corrupt")
)

// Read stores a pack's objects below dir. maxBytes limits their size after
// inflating, which is what a small pack could otherwise blow up.
func Read(ctx context.Context, from io.Reader, dir string, maxBytes int64) (*Store, error) {
	store := NewStore(dir)
	if err := store.Add(ctx, from, maxBytes); err != nil {
		store.Close()
		return nil, err
	}
	return store, nil
}

// Add reads one more pack, whose deltas may build on what the store holds. maxBytes limits the store's Size.
// It must not run beside any other call.
func (s *Store) Add(ctx context.Context, from io.Reader, maxBytes int64) error {
	r := &reader{
		ctx:      ctx,
		source:   counter{Reader: from},
		maxBytes: maxBytes,
		store:    s,
		hasher:   githash.New(crypto.SHA1),
		buffer:   make([]byte, 32<<10),
		delta:    bufio.NewReader(nil),
		waiting:  map[baseRef][]deferred{},
	}
	r.in = bufio.NewReaderSize(&r.source, 32<<10)
	err := r.readAll()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type reader struct {
	ctx      context.Context
	source   counter
	in       *bufio.Reader
	maxBytes int64
	store    *Store
	// byPosition finds the base of a delta that names it by its place in the pack.
	byPosition map[int64]extent
	// waiting holds the deltas that came before their base, and ready those whose base has come since.
	waiting map[baseRef][]deferred
	ready   []deferred

	// These are reused from object to object.
	inflater io.ReadCloser
	delta    *bufio.Reader
	hasher   hash.Hash
	buffer   []byte
}

type counter struct {
	io.Reader
	count int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

func (r *reader) readAll() error {
	header := r.buffer[:12]
	if _, err := io.ReadFull(r.in, header); err != nil {
		return err
	}
	if string(header[:8]) != "PACK\x00\x00\x00\x02" {
		return ErrCorrupt
	}
	count := binary.BigEndian.Uint32(header[8:])
	if count > MaxObjects {
		return ErrTooMany
	}
	r.byPosition = make(map[int64]extent, count)
	for range count {
		if err := r.readObject(); err != nil {
			return err
		}
	}
	// The checksum adds nothing: an object is only ever found by the hash of its content.
	if _, err := r.in.Discard(len(plumbing.ZeroHash)); err != nil {
		return err
	}
	return r.applyDeferred()
}

func (r *reader) readObject() error {
	position := r.source.count - int64(r.in.Buffered())
	kind, size, err := r.readHeader()
	if err != nil {
		return err
	}
	var base baseRef
	switch kind {
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
	case plumbing.OFSDeltaObject:
		var distance int64
		distance, err = gitbinary.ReadVariableWidthInt(r.in)
		base.position = position - distance
	case plumbing.REFDeltaObject:
		_, err = io.ReadFull(r.in, base.hash[:])
	default:
		err = ErrCorrupt
	}
	if err != nil {
		return err
	}
	if err := r.startInflating(); err != nil {
		return err
	}
	if kind.IsDelta() {
		err = r.readDelta(position, base, size)
	} else {
		err = r.add(position, kind, size, func() error { return r.copy(r.inflater, size) })
	}
	if err != nil {
		return err
	}
	return expectEnd(r.inflater, r.buffer)
}

func (r *reader) readHeader() (plumbing.ObjectType, int64, error) {
	first, err := r.in.ReadByte()
	var high uint64
	if err == nil && first&0x80 != 0 {
		high, err = binary.ReadUvarint(r.in)
	}
	if high > uint64(r.maxBytes>>4) {
		return 0, 0, ErrTooLarge
	}
	return plumbing.ObjectType(first >> 4 & 7), int64(high<<4) | int64(first&0x0f), err
}

func (r *reader) startInflating() (err error) {
	if r.inflater == nil {
		r.inflater, err = zlib.NewReader(r.in)
		return err
	}
	return r.inflater.(zlib.Resetter).Reset(r.in, nil)
}

func expectEnd(from io.Reader, buffer []byte) error {
	switch _, err := io.ReadFull(from, buffer[:1]); {
	case err == nil:
		return ErrCorrupt
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

// add records the object whose content write appends to the spool.
func (r *reader) add(position int64, kind plumbing.ObjectType, size int64, write func() error) error {
	added, err := r.reserve(kind, size)
	if err != nil {
		return err
	}
	header := append(append(r.buffer[:0], kind.String()...), ' ')
	r.hasher.Reset()
	r.hasher.Write(append(strconv.AppendInt(header, size, 10), 0))
	if err := write(); err != nil {
		return err
	}
	sum := plumbing.Hash(r.hasher.Sum(r.buffer[:0]))
	r.store.objects[sum], r.byPosition[position] = added, added
	r.release(baseRef{hash: sum}, added)
	r.release(baseRef{position: position}, added)
	return nil
}

func (r *reader) reserve(kind plumbing.ObjectType, size int64) (extent, error) {
	offset := r.store.spool.size()
	if size < 0 || size > r.maxBytes-offset {
		return extent{}, ErrTooLarge
	}
	return extent{offset: offset, size: size, kind: kind}, nil
}

// copy appends size bytes to the spool and to the hash.
func (r *reader) copy(from io.Reader, size int64) error {
	for size > 0 {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		chunk := r.buffer[:min(size, int64(len(r.buffer)))]
		if _, err := io.ReadFull(from, chunk); err != nil {
			return err
		}
		r.hasher.Write(chunk)
		if _, err := r.store.spool.Write(chunk); err != nil {
			return err
		}
		size -= int64(len(chunk))
	}
	return nil
}
