package calico

import (
	"strconv"
	"strings"
)

// IsCommunity reports whether a text is a standard or a large BGP community.
func IsCommunity(text string) bool {
	parts := strings.Split(text, ":")
	if len(parts) != 2 && len(parts) != 3 {
		return false
	}
	for _, part := range parts {
		if _, err := strconv.ParseUint(part, 10, 16*(len(parts)-1)); err != nil {
			return false
		}
	}
	return true
}
