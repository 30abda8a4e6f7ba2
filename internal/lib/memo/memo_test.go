package memo_test

import (
	"errors"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

func TestMemo(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Memo")
}

var _ = Describe("a cache", func() {
	var cache *memo.Cache[int]
	BeforeEach(func() { cache = memo.New(100_000, func(int) int { return 1000 }) })

	It("stays within its budget, and keeps what is in use", func() {
		cache.Put("hot", -1)
		for i := range 1000 {
			cache.Put(strconv.Itoa(i), i)
			_, ok := cache.Get("hot")
			Expect(ok).To(BeTrue())
		}
		for i := range 900 {
			_, ok := cache.Get(strconv.Itoa(i))
			Expect(ok).To(BeFalse())
		}
	})

	It("remembers a value, but not an error", func() {
		_, err := cache.Do("key", func() (int, error) { return 0, errors.New("no") })
		Expect(err).To(MatchError("no"))
		Expect(cache.Do("key", func() (int, error) { return 1, nil })).To(Equal(1))
		Expect(cache.Do("key", func() (int, error) { return 2, nil })).To(Equal(1))
	})
})
