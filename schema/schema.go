// Package schema holds the JSON Schema that gives editors completion in networkconfig.yaml.
package schema

import _ "embed"

// NetworkConfig is generated from the API types and their comments.
//
//go:embed networkconfig.json
var NetworkConfig string
