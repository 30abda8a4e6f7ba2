package pack_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/pack"
)

func TestPack(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Pack")
}

func entry(kind plumbing.ObjectType, base, content []byte) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(content)&15)}, uint64(len(content)>>4)))
	out.Write(base)
	deflater := zlib.NewWriter(out)
	_, _ = deflater.Write(content)
	_ = deflater.Close()
	return out.Bytes()
}

func hashOf(content string) plumbing.Hash {
	return plumbing.ComputeHash(plumbing.BlobObject, []byte(content))
}

func blob(content string) []byte { return entry(plumbing.BlobObject, nil, []byte(content)) }

func delta(base string, instructions []byte) []byte {
	hash := hashOf(base)
	return entry(plumbing.REFDeltaObject, hash[:], instructions)
}

func diff(from, to string) []byte { return packfile.DiffDelta([]byte(from), []byte(to)) }

func packOf(entries ...[]byte) []byte {
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries)))
	return slices.Concat(header, slices.Concat(entries...), make([]byte, 20))
}

var _ = Describe("Reading a pack", func() {
	read := func(data []byte) (*pack.Store, error) {
		return pack.Read(context.Background(), bytes.NewReader(data), GinkgoT().TempDir(), 16<<20)
	}

	It("resolves deltas that come before their base, in memory and on disk", func() {
		for _, repeat := range []int{10, 100_000} {
			a := strings.Repeat("0123456789abcde\n", repeat)
			b, c, d := a+"b", "c"+a+"b", "d"
			first := delta(b, diff(b, c))
			store, err := read(packOf(first, entry(plumbing.OFSDeltaObject, []byte{byte(len(first))}, diff(c, d)), delta(a, diff(a, b)), blob(a)))
			Expect(err).NotTo(HaveOccurred())
			for _, want := range []string{a, b, c, d} {
				object, err := store.EncodedObject(plumbing.BlobObject, hashOf(want))
				Expect(err).NotTo(HaveOccurred())
				content, _ := object.Reader()
				Expect(io.ReadAll(content)).To(WithTransform(func(got []byte) bool { return string(got) == want }, BeTrue()))
			}
			store.Close()
		}
	})

	DescribeTable("refuses",
		func(data []byte, want error) { Expect(read(data)).Error().To(MatchError(want)) },
		Entry("something else", []byte("<html>Sign in</html>"), pack.ErrCorrupt),
		Entry("too many objects", []byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"), pack.ErrTooMany),
		Entry("a huge object, by its header", packOf([]byte("\xbf\xff\xff\xff\xff\xff\x7f")), pack.ErrTooLarge),
		Entry("a delta with a huge result", packOf(blob("a"), delta("a", binary.AppendUvarint([]byte{1}, 1<<63))), pack.ErrTooLarge),
		Entry("a delta without a base", packOf(delta("a", diff("a", "b"))), pack.ErrCorrupt),
		Entry("a delta that is its own base", packOf(entry(plumbing.OFSDeltaObject, []byte{0}, diff("a", "b"))), pack.ErrCorrupt),
		Entry("a delta that reads past its base", packOf(blob("a"), blob("b"), delta("a", []byte{1, 2, 0x90, 2})), pack.ErrCorrupt),
		Entry("a delta that writes past its size", packOf(blob("a"), delta("a", []byte{1, 1, 2, 'x', 'y'})), pack.ErrCorrupt),
		Entry("an object longer than it says", packOf(append([]byte{0x31}, blob("ab")[2:]...)), pack.ErrCorrupt),
	)

	It("refuses every truncation", func() {
		whole := packOf(blob("base"), delta("base", diff("base", "based")))
		for length := range len(whole) {
			Expect(read(whole[:length])).Error().To(MatchError(io.ErrUnexpectedEOF))
		}
	})
})

// FuzzDelta holds our streaming deltas to go-git's, which work in memory.
func FuzzDelta(f *testing.F) {
	long := strings.Repeat("0123456789", 20)
	f.Add(long, diff(long, "x"+long+long))
	f.Fuzz(func(t *testing.T, base string, instructions []byte) {
		store, err := pack.Read(t.Context(), bytes.NewReader(packOf(blob(base), delta(base, instructions))), "", 1<<19)
		if err != nil {
			return
		}
		defer store.Close()
		if want, err := packfile.PatchDelta([]byte(base), instructions); err == nil && store.HasEncodedObject(hashOf(string(want))) != nil {
			t.Fatalf("the result is not %q", want)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(packOf(delta("base", diff("base", "based")), blob("base")))
	f.Fuzz(func(t *testing.T, data []byte) {
		store, err := pack.Read(t.Context(), bytes.NewReader(data), "", 1<<19)
		if err != nil {
			return
		}
		defer store.Close()
		if count := binary.BigEndian.Uint32(data[8:]); store.Len() > int(count) {
			t.Fatalf("%d objects came out of %d", store.Len(), count)
		}
	})
}
