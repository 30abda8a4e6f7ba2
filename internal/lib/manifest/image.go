package manifest

import "strings"

// Image is a container image's name, in its parts. Tag and Digest may be empty.
type Image struct{ Repository, Tag, Digest string }

// ParseImage splits a name such as registry.example.com:5000/node:v1@sha256:….
func ParseImage(name string) Image {
	var image Image
	image.Repository, image.Digest, _ = strings.Cut(name, "@")
	if i := strings.LastIndexAny(image.Repository, ":/"); i >= 0 && image.Repository[i] == ':' {
		image.Repository, image.Tag = image.Repository[:i], image.Repository[i+1:]
	}
	return image
}
