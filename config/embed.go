// Package config holds the manifests that install the controller.
package config

import "embed"

// FS holds the Kustomize directory "default" and the directories that it names.
//
//go:embed crd default manager rbac
var FS embed.FS
