package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// AdoptionID approves taking over an install that someone else made.
const AdoptionID = "adoption:unmanaged->managed"

// none is the value of a setting or an object that is absent.
const none = "none"

var (
	// A plain value needs no quotes in YAML, in a block or a flow list.
	plainValue   = regexp.MustCompile(`^[A-Za-z0-9._/+=:-]{0,47}[A-Za-z0-9]$`)
	oddInSubject = regexp.MustCompile(`[^A-Za-z0-9._/-]`)
)

func changeID(subject, from, to string) string {
	return subject + ":" + token(from) + "->" + token(to)
}

// parseID splits an approval. A subject holds no colon, and a value no ">".
func parseID(id string) (subject, from, to string, ok bool) {
	subject, values, _ := strings.Cut(id, ":")
	from, to, ok = strings.Cut(values, "->")
	return subject, from, to, ok
}

// token is how a value appears in an ID: as itself, or as a digest.
func token(value string) string {
	if plainValue.MatchString(value) {
		return value
	}
	return digest(value)
}

// subjectOf joins a topic and the name of one thing under it.
func subjectOf(topic, name string) string {
	return topic + "/" + oddInSubject.ReplaceAllStringFunc(name, func(s string) string { return fmt.Sprintf("~%X", s) })
}

// objectSubject names an object so that kinds of the same name stay apart.
func objectSubject(id manifest.ID) string {
	kind := id.Kind
	switch {
	case id.Group == manifest.CalicoGroup && kind == "NetworkPolicy":
		kind = "CalicoNetworkPolicy"
	case id.Group != manifest.CalicoGroup && strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io"):
		kind += "." + id.Group
	}
	return subjectOf(kind, strings.TrimPrefix(id.Namespace+"/"+id.Name, "/"))
}

// digest stands for a value that is long, structured or possibly secret.
func digest(value any) string {
	sum := sha256.Sum256(encode(value))
	return hex.EncodeToString(sum[:6])
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
