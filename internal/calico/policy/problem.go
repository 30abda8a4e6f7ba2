package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Path leads to a field, by keys and indexes: spec, ingress, 2.
type Path []string

var specPath, namePath = Path{"spec"}, Path{"metadata", "name"}

func (p Path) to(keys ...string) Path { return slices.Concat(p, keys) }

func (p Path) item(key string, i int) Path { return p.to(key, strconv.Itoa(i)) }

// String gives spec.ingress[2].
func (p Path) String() string {
	var b strings.Builder
	for _, key := range p {
		if _, err := strconv.ParseUint(key, 10, 32); err == nil {
			b.WriteString("[" + key + "]")
		} else {
			b.WriteString("." + diag.Truncate(key, 80))
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Problem is something wrong with one field of an object.
type Problem struct {
	Path         Path
	Message, Fix string
}

func (p Problem) String() string { return p.Path.String() + ": " + p.Message }

// maxProblems bounds the defects of one object, and its warnings: a generated list may repeat a mistake without end.
const maxProblems = 25

// findings collects the problems of one object.
type findings struct{ defects, warnings []Problem }

func (f *findings) fail(at Path, fix, format string, args ...any) {
	f.defects = appendProblem(f.defects, at, fix, fmt.Sprintf(format, args...))
}

func (f *findings) warn(at Path, fix, format string, args ...any) {
	f.warnings = appendProblem(f.warnings, at, fix, fmt.Sprintf(format, args...))
}

func appendProblem(problems []Problem, at Path, fix, message string) []Problem {
	if len(problems) == maxProblems {
		return problems
	}
	return append(problems, Problem{Path: slices.Clone(at), Message: message, Fix: fix})
}
