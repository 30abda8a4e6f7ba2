package pack_test

import (
	"bytes"
	"io"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/pack"
)

var _ = It("keeps a store's objects intact after a write that ended halfway", func(ctx SpecContext) {
	store := pack.NewStore(GinkgoT().TempDir())
	defer store.Close()
	content := strings.Repeat("0123456789", 300_000)
	add := func() error { return store.Add(ctx, bytes.NewReader(packOf(blob(content))), 16<<20) }

	var limit syscall.Rlimit
	Expect(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)).To(Succeed())
	Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 500_001, Max: limit.Max})).To(Succeed())
	err := add()
	Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)).To(Succeed())
	Expect(err).To(MatchError(pack.ErrDisk))

	Expect(add()).To(Succeed())
	object, err := store.EncodedObject(plumbing.BlobObject, hashOf(content))
	Expect(err).NotTo(HaveOccurred())
	reader, _ := object.Reader()
	Expect(io.ReadAll(reader)).To(WithTransform(func(read []byte) plumbing.Hash { return hashOf(string(read)) }, Equal(hashOf(content))))
})
