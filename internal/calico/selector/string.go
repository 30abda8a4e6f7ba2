package selector

import "strings"

var comparisons = map[Op]string{Contains: "contains", StartsWith: "starts with", EndsWith: "ends with"}

// String writes the selector so that Parse reads the same meaning.
func (s *Selector) String() string {
	switch s.Op {
	case All:
		return "all()"
	case Global:
		return "global()"
	case Has:
		return "has(" + s.Key + ")"
	case In:
		return s.membership("==", "in")
	case Not:
		if operand := s.Operands[0]; operand.Op == In {
			return operand.membership("!=", "not in")
		}
		return "!" + s.Operands[0].asOperand()
	case And:
		return s.joined(" && ")
	case Or:
		return s.joined(" || ")
	}
	return s.Key + " " + comparisons[s.Op] + " " + quote(s.Values[0])
}

func (s *Selector) membership(forOne, forSet string) string {
	if len(s.Values) == 1 {
		return s.Key + " " + forOne + " " + quote(s.Values[0])
	}
	quoted := make([]string, len(s.Values))
	for i, value := range s.Values {
		quoted[i] = quote(value)
	}
	return s.Key + " " + forSet + " {" + strings.Join(quoted, ", ") + "}"
}

func (s *Selector) joined(operator string) string {
	operands := make([]string, len(s.Operands))
	for i, operand := range s.Operands {
		operands[i] = operand.asOperand()
	}
	return strings.Join(operands, operator)
}

func (s *Selector) asOperand() string {
	if s.Op == And || s.Op == Or {
		return "(" + s.String() + ")"
	}
	return s.String()
}

// quote picks the quotes that the value lacks, since a string has no escapes.
func quote(value string) string {
	if strings.Contains(value, "'") {
		return `"` + value + `"`
	}
	return "'" + value + "'"
}
