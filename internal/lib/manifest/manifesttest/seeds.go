package manifesttest

import "testing"

// Seeds is how many cases a property test tries: all under `make test`, and a quarter under `make test-unit`.
func Seeds(all int) int {
	if testing.Short() {
		return (all + 3) / 4
	}
	return all
}
