package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	letters     = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	maxHostName = 512
)

var (
	errTooManyHosts = fmt.Errorf("the inventory has more than %d hosts", maxHosts)
	errBadRange     = errors.New("the host range is not valid")

	portSuffix = regexp.MustCompile(`:\d+$`)
	hostRange  = regexp.MustCompile(`^([^\[\]]*)\[(\w*):(\w+)(?::(\d+))?\](.*)$`)
)

// expand returns the names that a host pattern stands for, without its port.
func expand(pattern string) ([]string, error) {
	if len(pattern) > maxHostName {
		return nil, errors.New("the host name is too long")
	}
	if _, err := netip.ParseAddr(pattern); err == nil {
		return []string{pattern}, nil
	}
	if address, err := netip.ParseAddrPort(pattern); err == nil {
		return []string{address.Addr().String()}, nil
	}
	names, rest := []string{""}, portSuffix.ReplaceAllString(pattern, "")
	for strings.ContainsAny(rest, "[]") {
		match := hostRange.FindStringSubmatch(rest)
		if match == nil {
			return nil, errBadRange
		}
		items, err := sequence(cmp.Or(match[2], "0"), match[3], cmp.Or(match[4], "1"))
		if err != nil {
			return nil, err
		}
		if len(names)*len(items) > maxHosts {
			return nil, errTooManyHosts
		}
		names, rest = product(names, match[1], items), match[5]
	}
	return product(names, rest, []string{""}), nil
}

func product(heads []string, middle string, tails []string) []string {
	joined := make([]string, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			joined = append(joined, head+middle+tail)
		}
	}
	return joined
}

// sequence lists a range of letters or numbers. A leading zero fixes the width.
func sequence(first, last, stepText string) ([]string, error) {
	format := strconv.Itoa
	from, errFrom := strconv.Atoi(first)
	to, errTo := strconv.Atoi(last)
	startsWithLetter := len(first) == 1 && errFrom != nil
	endsWithLetter := len(last) == 1 && errTo != nil
	switch {
	case startsWithLetter && endsWithLetter:
		from, to = strings.Index(letters, first), strings.Index(letters, last)
		format = func(i int) string { return letters[i : i+1] }
	case errFrom != nil || errTo != nil:
		return nil, errBadRange
	case len(first) > 1 && first[0] == '0':
		if len(first) != len(last) {
			return nil, errBadRange
		}
		format = func(i int) string { return fmt.Sprintf("%0*d", len(first), i) }
	}
	step, err := strconv.Atoi(stepText)
	validStep := err == nil && step >= 1
	ascending := 0 <= from && from <= to
	if !validStep || !ascending {
		return nil, errBadRange
	}
	steps := (to - from) / step
	if steps >= maxHosts {
		return nil, errTooManyHosts
	}
	items := make([]string, steps+1)
	for i := range items {
		items[i] = format(from + i*step)
	}
	return items, nil
}
