package ansible_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer/ansible"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
)

func TestAnsible(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Ansible inventories")
}

type files map[string]string

// load writes the files, and loads the one whose name starts with "hosts".
func (f files) load(extraVars ...string) (path string, inventory *ansible.Inventory, vars map[string]ansible.Vars, err error) {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for name, content := range f {
		Expect(localfile.Write(dir, name, []byte(content))).To(BeTrue())
		if strings.HasPrefix(name, "hosts") {
			path = filepath.Join(dir, name)
		}
	}
	if inventory, err = ansible.Load(path, extraVars); err == nil {
		vars, err = inventory.Resolve()
	}
	return path, inventory, vars, err
}

// asJSON gives each host's variables, without Ansible's own.
func asJSON(hosts map[string]ansible.Vars) []byte {
	GinkgoHelper()
	all := map[string]map[string]any{}
	for host, vars := range hosts {
		all[host] = map[string]any{}
		for name, v := range vars {
			var value any
			Expect(v.Value.Decode(&value)).To(Succeed())
			all[host][name] = value
		}
	}
	return withoutAnsiblesOwn(all)
}

func withoutAnsiblesOwn(all map[string]map[string]any) []byte {
	GinkgoHelper()
	for _, vars := range all {
		maps.DeleteFunc(vars, func(name string, _ any) bool { return strings.HasPrefix(name, "ansible_") })
	}
	data, err := json.Marshal(all)
	Expect(err).NotTo(HaveOccurred())
	return data
}

const nested = "[leaf]\nh\n[middle:children]\nleaf\n[top:children]\nmiddle\n"

var inventories = []TableEntry{
	Entry("a child group wins over its parent, and that over all",
		files{"hosts": nested, "group_vars/all": "a: all\nb: all\nc: all", "group_vars/top.yml": "b: top\nc: top", "group_vars/leaf.yaml": "c: leaf"},
		`{"h": {"a": "all", "b": "top", "c": "leaf"}}`),
	Entry("group_vars/all wins over a group's variables in the inventory, and loses to a host's",
		files{"hosts.ini": "[g]\nh b=host c=host\n[g:vars]\na=inline", "group_vars/all.yml": "a: all\nb: all", "host_vars/h.yml": "c: file"},
		`{"h": {"a": "all", "b": "host", "c": "file"}}`),
	Entry("groups of one depth go by priority and then by name",
		files{"hosts": "[a]\nh\n[a:vars]\nansible_group_priority=5\nx=a\n[b]\nh\n[b:vars]\nx=b\ny=b\n[c]\nh\n[c:vars]\ny=c"},
		`{"h": {"x": "a", "y": "c"}}`),
	Entry("a group is as deep as its longest line of parents",
		files{"hosts": nested + "leaf\nzzz\n[zzz]\nh\n[zzz:vars]\nx=zzz\n[leaf:vars]\nx=leaf"},
		`{"h": {"x": "leaf"}}`),
	Entry("a directory is read in order, and hides a file of the same name",
		files{"hosts": "h", "group_vars/all/1.yml": "a: 1\nb: 1", "group_vars/all/2/deep.json": `{"b": 2}`, "group_vars/all/3.yml~": "b: 3",
			"group_vars/all/4.bak": "b: 4", "group_vars/all/.5.yml": "c: 5", "group_vars/all/empty.yml": "---\n# none\n", "group_vars/all.yml": "d: 6"},
		`{"h": {"a": 1, "b": 2}}`),
	Entry("a host with dots in its name has its host_vars",
		files{"hosts": "h.example.com:2222\n10.0.0.1\nfd00::1 a=0", "host_vars/h.example.com": "a: 1", "host_vars/10.0.0.1/main.yml": "a: 2"},
		`{"h.example.com": {"a": 1}, "10.0.0.1": {"a": 2}, "fd00::1": {"a": 0}}`),
	Entry("the last of two equal keys wins, and mappings are not merged",
		files{"hosts": "[g]\nh", "group_vars/all.yml": "a: 1\nm: {x: 1}\na: 2", "group_vars/g.yml": "m: {z: 2}"},
		`{"h": {"a": 2, "m": {"z": 2}}}`),
	Entry("ranges have a width, a step and letters",
		files{"hosts": "[g]\nn[08:10]\nm[1:5:4]-[a:b]\n[g:vars]\na=1"},
		`{"n08": {"a": 1}, "n09": {"a": 1}, "n10": {"a": 1}, "m1-a": {"a": 1}, "m1-b": {"a": 1}, "m5-a": {"a": 1}, "m5-b": {"a": 1}}`),
	Entry("INI values are Python literals or else text",
		files{"hosts": "; note\n[g] # note\nh n=1 t=True f=false q='a b' p=\"[{'as': 1}]\" j='{{ x }}' # x=1\n[g:vars]\nm = 1440 # note\ns = \"a # b\"\nu = a=b c\nz=None"},
		`{"h": {"n": 1, "t": true, "f": "false", "q": "a b", "p": [{"as": 1}], "j": "{{ x }}", "m": 1440, "s": "a # b", "u": "a=b c", "z": null}}`),
	Entry("a YAML inventory nests groups, with ranges and anchors",
		files{"hosts.yaml": "all:\n  vars: &v {a: all, b: all}\n  hosts:\n    n[1:2]: {c: 1}\n  children:\n    g:\n      vars: {<<: *v, b: g}\n      children:\n        inner:\n          hosts:\n            n2:\n    empty:\n      hosts: {}\n"},
		`{"n1": {"a": "all", "b": "all", "c": 1}, "n2": {"a": "all", "b": "g", "c": 1}}`),
	Entry("a YAML inventory needs no extension",
		files{"hosts": "# note\ng:\n  hosts: h\n  vars: {a: 1}\n"},
		`{"h": {"a": 1}}`),
}

var _ = DescribeTable("a host's variables", func(f files, want string) {
	_, _, vars, err := f.load()
	Expect(err).NotTo(HaveOccurred())
	Expect(asJSON(vars)).To(MatchJSON(want))
}, inventories)

var _ = DescribeTable("Ansible itself agrees", func(f files, want string) {
	if _, err := exec.LookPath("ansible-inventory"); err != nil {
		Skip("ansible-inventory is not on PATH")
	}
	path, _, _, _ := f.load()
	cmd := exec.Command("ansible-inventory", "--inventory", path, "--list")
	cmd.Env, cmd.Stderr = append(os.Environ(), "ANSIBLE_HOME="+GinkgoT().TempDir(), "LC_ALL=C.UTF-8"), GinkgoWriter
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred())
	var listing struct {
		Meta struct{ Hostvars map[string]map[string]any } `json:"_meta"`
	}
	Expect(json.Unmarshal(out, &listing)).To(Succeed())
	Expect(withoutAnsiblesOwn(listing.Meta.Hostvars)).To(MatchJSON(want))
}, inventories)

var _ = DescribeTable("a faulty inventory is refused with its line, and without its values", func(f files, want string) {
	_, _, _, err := f.load()
	Expect(err).To(MatchError(ContainSubstring(want)))
	Expect(err.Error()).NotTo(ContainSubstring("hunter2"))
},
	Entry("an empty file", files{"hosts": "\n"}, "hosts: is empty"),
	Entry("an open quote", files{"hosts": "[g]\nh password='hunter2"}, "hosts:2: a quotation is left open"),
	Entry("a word that sets nothing", files{"hosts": "h password= hunter2"}, "hosts:1: the line is not a host"),
	Entry("a variable without a value", files{"hosts": "[g:vars]\nhunter2"}, "hosts:2: the line sets no variable"),
	Entry("an unknown section", files{"hosts": "[g:var]"}, "hosts:1: the section is of an unknown type"),
	Entry("a space in a header", files{"hosts": "[kube node]"}, "hosts:1: the section header is not valid"),
	Entry("groups in a circle", files{"hosts": nested + "[leaf:children]\ntop"}, `hosts:8: group "top" would contain itself`),
	Entry("a range that runs backwards", files{"hosts": "n[9:1]"}, "hosts:1: the host range is not valid"),
	Entry("a range without end", files{"hosts": "n[0:9223372036854775807]"}, "hosts:1: the inventory has more than"),
	Entry("ranges that multiply", files{"hosts": "n[1:999][1:999][1:999]"}, "hosts:1: the inventory has more than"),
	Entry("a list of hosts in YAML", files{"hosts.yml": "all:\n  hosts:\n    - h"}, "hosts.yml:3: Ansible needs a mapping here"),
	Entry("variables in place of an inventory", files{"hosts.yml": "---\npassword: hunter2\nb: 1"}, `hosts.yml:2: "password" is not a group`),
	Entry("INI in group_vars", files{"hosts": "h", "group_vars/all": "password=hunter2"}, "all:1: Ansible needs a mapping here"),
	Entry("two documents", files{"hosts": "h", "group_vars/all": "a: 1\n---\nb: 2"}, "all:3: a second YAML document"),
)

var _ = Describe("an inventory", func() {
	It("lets extra variables win, the later over the earlier", func() {
		file := filepath.Join(GinkgoT().TempDir(), "extra.yml")
		Expect(os.WriteFile(file, []byte("a: file\nb: file"), 0o600)).To(Succeed())
		_, _, vars, err := files{"hosts": "h", "host_vars/h": "a: 0\nb: 0\nc: 0\nd: 0"}.load("@"+file, "b=1 c='x y'", `{"d": [true]}`)
		Expect(err).NotTo(HaveOccurred())
		Expect(asJSON(vars)).To(MatchJSON(`{"h": {"a": "file", "b": 1, "c": "x y", "d": [true]}}`))
	})

	It("names the files that it cannot read, and those that Ansible does not", func() {
		_, inventory, _, err := files{"hosts": "h", "group_vars/all/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\n00", "group_vars/k8s-cluster.yml": "a: 1"}.load()
		Expect(err).NotTo(HaveOccurred())
		Expect(inventory.Unread).To(MatchError(ContainSubstring("vault.yml:1: is encrypted")))
		Expect(inventory.Warnings).To(MatchError(ContainSubstring("k8s-cluster.yml: Ansible does not read this, as the inventory has no such group")))
	})

	It("reads a directory's inventories together, and runs no script or plugin", func() {
		path, _, _, _ := files{"hosts.ini": "[g]\na", "more.yml": "g: {hosts: {b: }}", "cloud.yml": "plugin: aws_ec2", "script": "#!/bin/sh\n", "README.md": "Some words"}.load()
		inventory, err := ansible.Load(filepath.Dir(path), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(inventory.Hosts("g")).To(Equal([]string{"a", "b"}))
		Expect(inventory.Unread).To(HaveExactElements(HaveField("File", HaveSuffix("cloud.yml")), HaveField("File", HaveSuffix("script"))))
	})

	It("stops at links that lead in a circle", func() {
		path, _, _, _ := files{"hosts": "h", "group_vars/all/a.yml": "a: 1"}.load()
		for _, link := range []string{"b", "c", "d", "e", "f", "g"} {
			Expect(os.Symlink(".", filepath.Join(filepath.Dir(path), "group_vars/all", link))).To(Succeed())
		}
		inventory, err := ansible.Load(path, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(inventory.Resolve()).Error().To(MatchError(ContainSubstring("forms a loop")))
	})
})
