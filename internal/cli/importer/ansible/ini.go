package ansible

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

var (
	sectionHeader = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childGroup    = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	// pythonLiteral matches what Ansible reads as a Python value and not as text.
	pythonLiteral = regexp.MustCompile(`^(?:(?:True|False|None|-?\d+)\s*(?:#.*)?$|["'\[]|\{[^{%])`)
)

// parseINI reads an inventory in Ansible's INI dialect.
func (inv *Inventory) parseINI(file, text string) {
	groupName, section := "ungrouped", "hosts"
	for i, line := range strings.Split(text, "\n") {
		at := diag.Position{File: file, Line: i + 1}
		line = strings.TrimSpace(line)
		header := sectionHeader.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			groupName, section = header[1], header[2]
			inv.group(groupName)
			if !slices.Contains([]string{"", "hosts", "vars", "children"}, section) {
				inv.fail(at, "the section is of an unknown type", "write [group], [group:vars] or [group:children]")
			}
		case line[0] == '[' && line[len(line)-1] == ']':
			inv.fail(at, "the section header is not valid", "write [group], without spaces")
		case section == "vars":
			inv.parseGroupVar(at, groupName, line)
		case section == "children":
			inv.parseChild(at, groupName, line)
		default:
			inv.parseHostLine(at, groupName, line)
		}
	}
}

func (inv *Inventory) parseGroupVar(at diag.Position, groupName, line string) {
	name, value, ok := strings.Cut(line, "=")
	if !ok {
		inv.fail(at, "the line sets no variable", "write name=value")
		return
	}
	inv.group(groupName).vars[strings.TrimSpace(name)] = Var{at, iniValue(strings.TrimSpace(value))}
}

func (inv *Inventory) parseChild(at diag.Position, groupName, line string) {
	child := childGroup.FindStringSubmatch(line)
	if child == nil {
		inv.fail(at, "the line is not a group's name", "list one child group a line")
		return
	}
	inv.addChild(at, groupName, child[1])
}

func (inv *Inventory) parseHostLine(at diag.Position, groupName, line string) {
	words, err := splitWords(line)
	if err != nil {
		inv.fail(at, err.Error(), "close it")
		return
	}
	vars, ok := assignments(at, words[1:])
	if !ok || words[0] == "" || looksLikeYAML(words[0]) {
		inv.fail(at, "the line is not a host", "write a name and then name=value pairs, or give a YAML inventory the extension .yml")
		return
	}
	inv.addHosts(at, groupName, words[0], vars)
}

// looksLikeYAML reports whether a word starts a document or is a key. An IPv6 address may end in two colons.
func looksLikeYAML(word string) bool {
	return word == "---" || (strings.HasSuffix(word, ":") && !strings.HasSuffix(word, "::"))
}

// assignments reads name=value words.
func assignments(at diag.Position, words []string) (Vars, bool) {
	vars := Vars{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return nil, false
		}
		vars[name] = Var{at, iniValue(value)}
	}
	return vars, true
}

// iniValue types a value. Python's literals are near enough a subset of YAML's flow style.
func iniValue(text string) *yaml.Node {
	if pythonLiteral.MatchString(text) {
		if docs, err := yamlfile.ParseLenient("", []byte(text)); err == nil && len(docs) == 1 {
			if value := docs[0]; value.Style == 0 && value.Value == "None" {
				return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
			}
			return docs[0]
		}
	}
	return Text(text)
}

// Text returns a value that Ansible holds as a string, whatever it spells.
func Text(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

// splitWords splits a line as a POSIX shell does, up to a comment. It returns at least one word.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	var inWord, escaped bool
scan:
	for _, r := range line {
		switch {
		case escaped:
			if quote == '"' && r != '"' && r != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			inWord, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			inWord, quote = true, r
		case r == '#':
			break scan
		case !unicode.IsSpace(r):
			inWord = true
			word.WriteRune(r)
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 || escaped {
		return nil, errors.New("a quotation is left open")
	}
	if inWord || len(words) == 0 {
		words = append(words, word.String())
	}
	return words, nil
}
