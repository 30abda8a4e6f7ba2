package selector

import (
	"fmt"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	maxDepth     = 100
	maxKeyLength = 512
	// blanks are all that may stand between tokens. A line break may not.
	blanks = " \t"
)

// Parse reads a selector. An empty one is all(). The error is a diag.Problem without a position.
func Parse(text string) (*Selector, error) {
	p := parser{rest: strings.Trim(text, blanks)}
	if p.rest == "" {
		return Everything(), nil
	}
	if s := p.disjunction(0); s != nil && p.rest == "" {
		return s, nil
	}
	where := "it ends too early"
	if p.rest != "" {
		where = "it goes wrong at " + diag.Quote(p.rest)
	}
	return nil, diag.Problem{
		Message: fmt.Sprintf("%s is not a valid Calico selector: %s", diag.Quote(text), where),
		Fix:     `write terms such as all(), has(label), zone == 'a' or zone in {'a', 'b'}, joined by && or ||`,
	}
}

// IsBlank reports whether a text is only spaces and tabs. Calico takes it for all(), but not once it is in parentheses.
func IsBlank(text string) bool { return text != "" && strings.Trim(text, blanks) == "" }

// parser's methods return nil on an error, and leave rest where it is.
type parser struct{ rest string }

func (p *parser) take(token string) bool {
	rest, ok := strings.CutPrefix(p.rest, token)
	p.rest = strings.TrimLeft(rest, blanks)
	return ok
}

func (p *parser) disjunction(depth int) *Selector {
	return p.sequence(Or, "||", func() *Selector {
		return p.sequence(And, "&&", func() *Selector { return p.operand(depth) })
	})
}

func (p *parser) sequence(op Op, separator string, next func() *Selector) *Selector {
	var operands []*Selector
	for more := true; more; more = p.take(separator) {
		operand := next()
		if operand == nil {
			return nil
		}
		operands = append(operands, operand)
	}
	return join(op, operands)
}

func (p *parser) operand(depth int) *Selector {
	negated := false
	for p.take("!") {
		negated = !negated
	}
	var s *Selector
	if p.take("(") {
		if depth >= maxDepth {
			return nil
		}
		if s = p.disjunction(depth + 1); s == nil || !p.take(")") {
			return nil
		}
	} else {
		start := p.rest
		if s = p.term(); s == nil {
			p.rest = start
			return nil
		}
	}
	if negated {
		return Negate(s)
	}
	return s
}

func (p *parser) term() *Selector {
	var s *Selector
	switch {
	case p.take("all("):
		s = Everything()
	case p.take("global("):
		s = &Selector{Op: Global}
	case p.take("has("):
		if s = HasKey(p.key()); s.Key == "" {
			return nil
		}
	default:
		return p.comparison()
	}
	if !p.take(")") {
		return nil
	}
	return s
}

func isKeyCharacter(r rune) bool {
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return isLetter || '0' <= r && r <= '9' || strings.ContainsRune("_./-", r)
}

// key returns "" if there is none.
func (p *parser) key() string {
	key := p.rest[:len(p.rest)-len(strings.TrimLeftFunc(p.rest, isKeyCharacter))]
	if len(key) > maxKeyLength {
		return ""
	}
	p.take(key)
	return key
}

func (p *parser) comparison() *Selector {
	key := p.key()
	op, values, negated := In, p.oneString, false
	switch {
	case key == "":
		return nil
	case p.take("=="):
	case p.take("!="):
		negated = true
	case p.take("contains"):
		op = Contains
	case p.takeWords("starts", "with"):
		op = StartsWith
	case p.takeWords("ends", "with"):
		op = EndsWith
	case p.take("in"):
		values = p.set
	case p.takeWords("not", "in"):
		values, negated = p.set, true
	default:
		return nil
	}
	found, ok := values()
	if !ok {
		return nil
	}
	s := OneOf(key, found...)
	if s.Op = op; negated {
		return Negate(s)
	}
	return s
}

// takeWords takes both words, with or without blanks between them, or neither.
func (p *parser) takeWords(first, second string) bool {
	start := p.rest
	if p.take(first) && p.take(second) {
		return true
	}
	p.rest = start
	return false
}

func (p *parser) oneString() ([]string, bool) {
	if !strings.HasPrefix(p.rest, "'") && !strings.HasPrefix(p.rest, `"`) {
		return nil, false
	}
	value, rest, closed := strings.Cut(p.rest[1:], p.rest[:1])
	p.rest = strings.TrimLeft(rest, blanks)
	return []string{value}, closed
}

// set reads {'a', 'b'}, which may be empty or end in a comma.
func (p *parser) set() (values []string, ok bool) {
	if !p.take("{") {
		return nil, false
	}
	for !p.take("}") {
		value, ok := p.oneString()
		if !ok || !p.take(",") && !strings.HasPrefix(p.rest, "}") {
			return nil, false
		}
		values = append(values, value...)
	}
	return values, true
}
