package ansible

import (
	"iter"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Pairs yields the keys and values of a mapping.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// document returns the one document of a YAML file, which is empty if there is none.
func (inv *Inventory) document(file string, data []byte) *yaml.Node {
	docs, err := yamlfile.ParseLenient(file, data)
	inv.problems = append(inv.problems, diag.From(err)...)
	if len(docs) > 1 {
		inv.fail(diag.Position{File: file, Line: docs[1].Line},
			"a second YAML document starts here, and Ansible reads only one", "remove the --- before it")
	}
	if len(docs) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return docs[0]
}

// entries is Pairs for a place where nothing but a mapping makes sense.
func (inv *Inventory) entries(file string, node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	if node.Kind != yaml.MappingNode && !yamlfile.IsNull(node) {
		inv.fail(diag.Position{File: file, Line: node.Line}, "Ansible needs a mapping here", `write each entry as "name:" or "name: value"`)
	}
	return Pairs(node)
}

func (inv *Inventory) yamlVars(file string, mapping *yaml.Node, into Vars) {
	for key, value := range inv.entries(file, mapping) {
		into[key.Value] = Var{diag.Position{File: file, Line: key.Line}, value}
	}
}

// parseYAML reads an inventory in YAML or JSON.
func (inv *Inventory) parseYAML(file string, data []byte) {
	for key, body := range inv.entries(file, inv.document(file, data)) {
		if key.Value == "plugin" && body.Kind == yaml.ScalarNode {
			inv.skipDynamic(file)
			return
		}
		if body.Kind != yaml.MappingNode && !yamlfile.IsNull(body) {
			// Most likely this is a file of variables, whose every line would be an error.
			inv.fail(diag.Position{File: file, Line: key.Line},
				diag.Quote(key.Value)+" is not a group with hosts, vars or children, so this is no inventory",
				"name what you give to ansible-playbook -i; the group_vars beside it are read too")
			return
		}
		inv.parseGroup(file, key.Value, body)
	}
}

func (inv *Inventory) parseGroup(file, name string, body *yaml.Node) {
	g := inv.group(name)
	for section, content := range inv.entries(file, body) {
		if section.Value != "vars" && content.Kind == yaml.ScalarNode && !yamlfile.IsNull(content) {
			// Ansible takes a lone name for a mapping with that one key.
			content = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{content, {Kind: yaml.MappingNode}}}
		}
		switch section.Value {
		case "vars":
			inv.yamlVars(file, content, g.vars)
		case "hosts":
			for pattern, mapping := range inv.entries(file, content) {
				vars := Vars{}
				inv.yamlVars(file, mapping, vars)
				inv.addHosts(diag.Position{File: file, Line: pattern.Line}, name, pattern.Value, vars)
			}
		case "children":
			for child, childBody := range inv.entries(file, content) {
				inv.addChild(diag.Position{File: file, Line: child.Line}, name, child.Value)
				inv.parseGroup(file, child.Value, childBody)
			}
		default:
			inv.Warnings = append(inv.Warnings, diag.Problem{Position: diag.Position{File: file, Line: section.Line}, Field: section.Value,
				Message: "Ansible skips this key", Fix: "a group holds only hosts, vars and children"})
		}
	}
}
