package calico

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const maxSelectorDepth = 100

// The terms of a selector. A string has no escapes.
const (
	labelPattern  = `[\w./-]{1,512}`
	stringPattern = `(?:"[^"]*"|'[^']*')`
	setPattern    = `\{[ \t]*(?:` + stringPattern + `[ \t]*(?:,[ \t]*` + stringPattern + `[ \t]*)*(?:,[ \t]*)?)?\}`
)

var selectorTerm = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:all|global)\([ \t]*\)`,
	`has\([ \t]*` + labelPattern + `[ \t]*\)`,
	labelPattern + `[ \t]*[=!]=[ \t]*` + stringPattern,
	labelPattern + `[ \t]+(?:contains|starts[ \t]*with|ends[ \t]*with)[ \t]*` + stringPattern,
	labelPattern + `[ \t]+(?:not[ \t]*)?in[ \t]*` + setPattern,
}, "|") + `)`)

// CheckSelector checks the syntax of a Calico selector of nodes or namespaces,
// where global() has no meaning. The error is a diag.Problem without a position.
func CheckSelector(selector string) error {
	p := selectorParser{rest: strings.Trim(selector, " \t")}
	if p.rest == "" || p.expression(0) && p.rest == "" {
		return nil
	}
	where := "it ends too early"
	if p.rest != "" {
		where = "it goes wrong at " + diag.Quote(p.rest)
	}
	return diag.Problem{
		Message: fmt.Sprintf("%s is not a valid Calico selector: %s", diag.Quote(selector), where),
		Fix:     `write terms such as all(), has(label), zone == 'a' or zone in {'a', 'b'}, joined by && or ||`,
	}
}

type selectorParser struct{ rest string }

func (p *selectorParser) take(token string) bool {
	rest, ok := strings.CutPrefix(p.rest, token)
	p.rest = strings.TrimLeft(rest, " \t")
	return ok
}

// expression ignores precedence, which has no bearing on what is valid.
func (p *selectorParser) expression(depth int) bool {
	for p.operand(depth) {
		if !p.take("&&") && !p.take("||") {
			return true
		}
	}
	return false
}

func (p *selectorParser) operand(depth int) bool {
	p.rest = strings.TrimLeft(p.rest, "! \t")
	if p.take("(") {
		return depth < maxSelectorDepth && p.expression(depth+1) && p.take(")")
	}
	term := selectorTerm.FindString(p.rest)
	return term != "" && !strings.HasPrefix(term, "global(") && p.take(term)
}
