package drift

import "time"

const (
	// freeRepairs, each within quickly of the one before, are made at once.
	freeRepairs = 5
	quickly     = 10 * time.Second
	firstPause  = 5 * time.Second
	// maxPause is also how long a fight is remembered after its last pause.
	maxPause = 5 * time.Minute
)

// Fight follows the repairs of one object. The zero value has seen none.
type Fight struct {
	streak int
	last   time.Time
}

// Repaired returns the fight after one more repair.
func (f Fight) Repaired(now time.Time) Fight {
	memory := quickly
	if f.streak > freeRepairs {
		memory = f.pause() + maxPause
	} else if f.streak == freeRepairs {
		memory += firstPause
	}
	if now.Sub(f.last) > memory {
		f.streak = 0
	}
	return Fight{streak: f.streak + 1, last: now}
}

// Wait returns how long the next repair must wait.
func (f Fight) Wait(now time.Time) time.Duration { return max(0, f.last.Add(f.pause()).Sub(now)) }

func (f Fight) pause() time.Duration {
	if f.streak < freeRepairs {
		return 0
	}
	return min(maxPause, firstPause<<min(f.streak-freeRepairs, 10))
}
