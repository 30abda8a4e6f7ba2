// Package config holds the manifests that install the controller.
package config

import "embed"

// FS holds the Kustomize directories "default", "custom-cni" and "handover", and those that they name.
//
//go:embed crd custom-cni default handover manager rbac
var FS embed.FS

// GardenerChart holds the chart with which gardenlet runs the extension in a seed.
//
//go:embed gardener
var GardenerChart embed.FS
