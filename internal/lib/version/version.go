// Package version says which build this is.
package version

import "runtime/debug"

// A release build sets these with -ldflags -X.
var (
	release string
	image   string
)

// String returns the release, the module version that go install recorded, or "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// Image returns the container image that was published with this build, or "".
func Image() string { return image }
