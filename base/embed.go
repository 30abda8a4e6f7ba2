// Package base embeds Calico as a plain Kustomize base with components.
package base

import "embed"

// FS holds the base, with its kustomization.yaml at the root.
//
//go:embed kustomization.yaml cni-plugin node tier-getter components versions
var FS embed.FS
