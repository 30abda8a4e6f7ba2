package ansible

import "testing"

func fuzzInventory(f *testing.F, file string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		inv := newInventory(dir)
		inv.parse(file, text)
		hosts, err := inv.Resolve()
		if err == nil && len(hosts) != len(inv.Hosts(All)) {
			t.Fatalf("%d hosts have variables, of %d", len(hosts), len(inv.Hosts(All)))
		}
		for host, vars := range hosts {
			for name, v := range vars {
				if v.Value == nil || v.File != file {
					t.Fatalf("%s of %s has no value or no place: %+v", name, host, v)
				}
			}
		}
	})
}

func FuzzINI(f *testing.F) {
	fuzzInventory(f, "hosts.ini", "[g]\nn[01:03]:22 a=1 b=\"x y\" # c\n[g:vars]\np=[{'a': 1}]\n[top:children]\ng\n", "[::1]:22\nn[a:c:2]\\")
}

func FuzzYAML(f *testing.F) {
	fuzzInventory(f, "hosts.yml", "all:\n  vars: &v {a: !vault x}\n  children:\n    g:\n      vars: {<<: *v}\n      hosts:\n        n[1:3]: {b: 1}\n", `{"g": {"hosts": "h", "children": "g"}}`)
}
