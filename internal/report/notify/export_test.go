package notify

import "time"

const (
	MaxAttempts           = maxAttempts
	MaxQueued             = maxQueued
	MaxDescriptionUpdates = maxDescriptionUpdates
)

func (n *Notifier) SetPace(pace time.Duration) { n.statuses.pace, n.alerts.pace = pace, pace }

func StatusAddress(provider, source, api string) (string, error) {
	return providers[provider].address(source, api)
}

var UntilTurn = untilTurn
