package ansible

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

var (
	// varsExtensions are in the order in which Ansible tries them.
	varsExtensions = []string{"", ".yml", ".yaml", ".json"}
	// startsAsYAML tells the formats apart where the file's name does not.
	startsAsYAML = regexp.MustCompile(`\A(?:\s*(?:#.*)?\n)*(?:---|\{|[\w-]+:(?:\s|\z))`)
)

// Load reads an inventory file, or the inventory files of a directory. Each of
// extraVars is what ansible-playbook takes after -e: name=value, JSON or @file.
func Load(path string, extraVars []string) (*Inventory, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, localfile.Problem(path, err)
	}
	dir, files := filepath.Dir(path), []string{path}
	if info.IsDir() {
		dir, files = path, inventoryFiles(path)
		if _, err := os.Stat(filepath.Join(dir, "group_vars")); err != nil && len(files) == 0 {
			return nil, diag.Problem{Position: diag.Position{File: path}, Message: "holds neither an inventory file nor group_vars",
				Fix: "name what you give to ansible-playbook -i"}
		}
	}
	inv := newInventory(dir)
	for _, file := range files {
		text, ok := inv.read(file)
		if ok && !info.IsDir() && strings.TrimSpace(text) == "" {
			inv.fail(diag.Position{File: file}, "is empty", "restore the inventory")
		}
		inv.parse(file, text)
	}
	for _, arg := range extraVars {
		inv.addExtra(arg)
	}
	return inv, inv.problems.Err()
}

func inventoryFiles(dir string) []string {
	return slices.DeleteFunc(list(dir), func(file string) bool {
		ext := filepath.Ext(file)
		return isDir(file) || ext != ".ini" && !slices.Contains(varsExtensions, ext)
	})
}

func (inv *Inventory) parse(file, text string) {
	switch ext := filepath.Ext(file); {
	case strings.HasPrefix(text, "#!"):
		inv.skipDynamic(file)
	case ext != "" && slices.Contains(varsExtensions, ext), startsAsYAML.MatchString(text):
		inv.parseYAML(file, []byte(text))
	default:
		inv.parseINI(file, text)
	}
}

func (inv *Inventory) skipDynamic(file string) {
	inv.Unread = append(inv.Unread, diag.Problem{Position: diag.Position{File: file, Line: 1},
		Message: "is a dynamic inventory, which is not run", Fix: "import what ansible-inventory --list --yaml prints"})
}

func (inv *Inventory) addExtra(arg string) {
	const flag = "--extra-vars"
	switch {
	case strings.HasPrefix(arg, "@"):
		inv.readVarsFile(arg[1:], inv.extra)
	case strings.HasPrefix(arg, "{"):
		inv.yamlVars(flag, inv.document(flag, []byte(arg)), inv.extra)
	default:
		words, err := splitWords(arg)
		vars, ok := assignments(diag.Position{File: flag}, words)
		if err != nil || !ok {
			inv.fail(diag.Position{File: flag}, "the argument sets no variable", "write name=value, JSON or @file")
		}
		maps.Copy(inv.extra, vars)
	}
}

// read returns a file's text, unless it is encrypted or cannot be read.
func (inv *Inventory) read(file string) (string, bool) {
	data, err := localfile.Read(file)
	if err == nil {
		data, err = yamlfile.Text(file, data)
	}
	if err != nil {
		inv.problems = append(inv.problems, diag.From(err)...)
		return "", false
	}
	if strings.HasPrefix(string(data), "$ANSIBLE_VAULT") {
		inv.Unread = append(inv.Unread, diag.Problem{Position: diag.Position{File: file, Line: 1},
			Message: "is encrypted with Ansible Vault, and was not read", Fix: "if it sets Calico variables, pass those with --extra-vars"})
		return "", false
	}
	return string(data), true
}

func (inv *Inventory) readVarsFile(file string, into Vars) {
	if text, ok := inv.read(file); ok {
		inv.yamlVars(file, inv.document(file, []byte(text)), into)
	}
}

// readVarsDir reads group_vars or host_vars, and returns the variables by owner.
func (inv *Inventory) readVarsDir(name, kind string, exists func(owner string) bool) map[string]Vars {
	dir := filepath.Join(inv.dir, name)
	if _, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		inv.problems = append(inv.problems, localfile.Problem(dir, err))
	}
	byOwner, taken, paths := map[string]Vars{}, map[string]bool{}, list(dir)
	skip := func(path, why string) {
		inv.Warnings = append(inv.Warnings, diag.Problem{
			Position: diag.Position{File: path},
			Message:  "Ansible does not read this, as " + why,
		})
	}
	for _, ext := range varsExtensions {
		for _, path := range paths {
			owner, ok := strings.CutSuffix(filepath.Base(path), ext)
			if !ok || taken[path] || !exists(owner) {
				continue
			}
			if taken[path] = true; byOwner[owner] != nil {
				skip(path, "another file or directory here is named after the same "+kind)
				continue
			}
			byOwner[owner] = Vars{}
			inv.readVarsTree(path, byOwner[owner], nil)
		}
	}
	for _, path := range paths {
		if !taken[path] {
			skip(path, "the inventory has no such "+kind)
		}
	}
	return byOwner
}

func (inv *Inventory) readVarsTree(path string, into Vars, parents []fs.FileInfo) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		inv.readVarsFile(path, into)
		return
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		inv.fail(diag.Position{File: path}, "is a symbolic link that forms a loop", "remove it")
		return
	}
	if _, err := os.ReadDir(path); err != nil {
		inv.problems = append(inv.problems, localfile.Problem(path, err))
	}
	for _, entry := range list(path) {
		if ext := filepath.Ext(entry); ext == "" || !isDir(entry) && slices.Contains(varsExtensions, ext) {
			inv.readVarsTree(entry, into, append(parents, info))
		}
	}
}

// list returns a directory's paths in order, without hidden files and editors' backups.
func list(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "~") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
