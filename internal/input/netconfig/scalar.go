package netconfig

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// readScalar goes by the text alone, so that quotes never change a value.
func (r *reader) readScalar(s *shape, text string, v *value) {
	var err error
	switch {
	case s.kind == kindBool:
		v.text, err = canonicalBool(text)
	case s.kind == kindNumber:
		v.text, err = canonicalNumber(text, s.min, s.max, narrowed[s.name])
	case text == "":
		// An empty text asks for the default, except as a map's value.
		v.drop = s.name != "" || s.format != ""
	case s.enum != nil:
		v.text, err = canonicalEnum(text, s.enum)
	case s.format == "path":
		v.text, err = canonicalPath(r.dir, text)
	case s.format == "quantity":
		v.text, err = checkQuantity(strings.TrimSpace(text), s.name)
	case s.format != "":
		v.text, err = formats[s.format](strings.TrimSpace(text))
	default:
		v.text = text
	}
	if err != nil {
		problem := diag.From(err)[0]
		v.text = ""
		r.reject(v, problem.Message, problem.Fix)
	}
}

var userInfo = regexp.MustCompile(`://[^/]*@`)

// invalidValue describes a value that cannot be used, without the credentials of a URL.
func invalidValue(text, what, fix string) error {
	return diag.Problem{Message: diag.Quote(userInfo.ReplaceAllString(text, "://…@")) + " " + what, Fix: fix}
}

func canonicalBool(text string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return "true", nil
	case "false", "no", "off":
		return "false", nil
	}
	return "", invalidValue(text, "is not a boolean", "write true or false")
}

// canonicalNumber offers the range as the fix, unless there is another.
func canonicalNumber(text string, low, high int64, fix string) (string, error) {
	digits := strings.TrimSuffix(strings.TrimSpace(text), ".0")
	number, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil || number < low || number > high:
		return "", invalidValue(text, "is not allowed", cmp.Or(fix, between(low, high)))
	case len(digits) > 1 && digits[0] == '0':
		return "", invalidValue(text, "has a leading zero, which some tools read as octal", "write it without")
	}
	return strconv.FormatInt(number, 10), nil
}

func canonicalEnum(text string, enum []string) (string, error) {
	if i := slices.IndexFunc(enum, func(e string) bool { return strings.EqualFold(e, strings.TrimSpace(text)) }); i >= 0 {
		return enum[i], nil
	}
	fix := "use one of " + strings.Join(enum, ", ")
	if meant := diag.Nearest(text, enum); meant != "" {
		fix = "did you mean " + meant + "? The values are " + strings.Join(enum, ", ")
	}
	return "", invalidValue(text, "is not allowed", fix)
}

var remotePath = regexp.MustCompile(`://|^git@|^github\.com/|\?ref=`)

func canonicalPath(dir, text string) (string, error) {
	switch {
	case remotePath.MatchString(text):
		// The URL is not repeated, since it may hold a token.
		return "", diag.Problem{
			Message: "is remote, and nothing remote is fetched",
			Fix:     "copy it into the repository, and give its relative path",
		}
	case strings.Contains(text, `\`):
		return "", invalidValue(text, "has a backslash", "separate directories with /")
	}
	name, err := repo.Join(dir, text)
	if err != nil {
		return "", invalidValue(text, err.Error(), "give a path inside it, relative to this file")
	}
	return name, nil
}

func (r *reader) readFelixValue(node *yaml.Node, v *value) {
	var decoded any
	err := node.Decode(&decoded)
	if err == nil {
		var raw []byte
		raw, err = json.Marshal(decoded)
		v.text = string(raw)
	}
	if err != nil {
		r.reject(v, "cannot be written as JSON", "use text, numbers, booleans, lists and maps")
	}
}
