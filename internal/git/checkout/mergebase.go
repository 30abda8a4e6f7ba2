package checkout

import (
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// Marks of the walk: which side reaches a commit, and whether a common ancestor does.
const (
	fromBase = 1 << iota
	fromHead
	stale
	common = fromBase | fromHead
)

// MergeBase returns the commit from which a pull request compares. It reads
// only as much history as it needs, so it works where a shallow clone has that.
func (r *Repository) MergeBase(base, head Commit) (Commit, error) {
	found := r.commonAncestors(base, head)
	// Equal or wrong commit times let an ancestor of the answer be found too.
	for _, candidate := range found {
		superseded := slices.ContainsFunc(found, func(other Commit) bool {
			return other.String() != candidate.String() && slices.ContainsFunc(r.commonAncestors(candidate, other), func(c Commit) bool {
				return c.String() == candidate.String()
			})
		})
		if !superseded {
			return candidate, nil
		}
	}
	if r.shallow() {
		return Commit{}, fmt.Errorf("this shallow clone ends before the merge base of %.12s and %.12s; %s", base, head, unshallow)
	}
	return Commit{}, fmt.Errorf("%.12s and %.12s share no history; compare commits of one line of work", base, head)
}

// commonAncestors walks down from both commits, newest first, until all that is left lies below a common one.
func (r *Repository) commonAncestors(base, head Commit) []Commit {
	marks := map[plumbing.Hash]int{base.commit.Hash: fromBase}
	marks[head.commit.Hash] |= fromHead
	queue := []Commit{base, head}
	var found []Commit
	for slices.ContainsFunc(queue, func(c Commit) bool { return marks[c.commit.Hash]&stale == 0 }) {
		slices.SortStableFunc(queue, func(a, b Commit) int { return b.commit.Committer.When.Compare(a.commit.Committer.When) })
		next := queue[0]
		queue = queue[1:]
		if marks[next.commit.Hash] == common {
			found = append(found, next)
			marks[next.commit.Hash] |= stale
		}
		mark := marks[next.commit.Hash]
		for _, hash := range next.commit.ParentHashes {
			if marks[hash]&mark == mark {
				continue
			}
			// A shallow clone lacks the parents of its oldest commits.
			if parent, err := r.commit(hash); err == nil {
				marks[hash] |= mark
				queue = append(queue, parent)
			}
		}
	}
	return found
}
