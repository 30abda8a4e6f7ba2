package state

import "slices"

// MaxHistory is how many renders the history keeps.
const MaxHistory = 10

// withHistory puts a render whose rollout has finished at the head of the history.
func withHistory(history []Render, finished Render) []Render {
	if len(history) > 0 && history[0].Objects.Equal(finished.Objects) {
		return history
	}
	return slices.Concat([]Render{finished}, history[:min(len(history), MaxHistory-1)])
}
