package netconfig

import "github.com/calico-gitops/calico-gitops/schema"

//go:generate go test -run TestGenerated . -update

// JSONSchema describes a native file or profile, for editors. It requires no
// setting, since any of them may come from another file.
func JSONSchema() []byte { return []byte(schema.NetworkConfig) }
