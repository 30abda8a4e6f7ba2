package diag

import (
	"strconv"
	"strings"
)

// Quote quotes a user's value for a message, and cuts a long one.
func Quote(s string) string { return strconv.Quote(Truncate(s, 100)) }

// Nearest returns the candidate that name is most likely a typo of, or "".
func Nearest(name string, candidates []string) string {
	const longest = 100
	if len(name) > longest {
		return ""
	}
	name = fold(name)
	limit := max(1, len(name)/3)
	best, bestScore := "", 2*limit+2
	for _, candidate := range candidates {
		folded := fold(candidate)
		score := 2 * distance(name, folded)
		if min(len(name), len(folded)) >= 4 && (strings.Contains(folded, name) || strings.Contains(name, folded)) {
			score = min(score, 2*limit+1)
		}
		if score < bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(s string) string { return separators.Replace(strings.ToLower(s)) }

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	before, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		before, previous, row = previous, row, before
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if endSwapped(a[:i], b[:j]) {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

// endSwapped reports whether a and b end in the same two bytes, in opposite order.
func endSwapped(a, b string) bool {
	i, j := len(a), len(b)
	if i < 2 || j < 2 {
		return false
	}
	return a[i-1] == b[j-2] && a[i-2] == b[j-1]
}

// Suggest returns the fix for an unknown name: the candidate that was meant, or otherwise.
func Suggest(name string, candidates []string, otherwise string) string {
	if meant := Nearest(name, candidates); meant != "" {
		return "did you mean " + meant + "?"
	}
	return otherwise
}
