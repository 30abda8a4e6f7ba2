package source

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

func FuzzAdvertisement(f *testing.F) {
	hash := strings.Repeat("a", 40)
	f.Add("001e# service=git-upload-pack\n0000004e" + hash + " HEAD\x00symref=HEAD:refs/heads/main\n003d" + hash + " refs/heads/main\n0000")
	f.Add("003e" + hash + " refs/tags/v1.0.0\n0041" + hash + " refs/tags/v1.0.0^{}\n0000")
	f.Add("000bERR no\n")
	f.Fuzz(func(t *testing.T, answer string) {
		for _, ref := range []v1alpha1.Ref{{}, {Branch: "main"}, {Tag: "v1.0.0"}, {SemVer: "*"}} {
			a, err := readAdvertisement(newPackets(strings.NewReader(answer)), prefixesFor(ref))
			if err != nil {
				continue
			}
			if found, err := a.choose(ref); err == nil && (!plumbing.IsHash(found.Hash) || !strings.Contains(strings.ToLower(answer), found.Hash)) {
				t.Fatalf("%+v led to %s, which the server did not list", ref, found.Revision)
			}
		}
	})
}

func FuzzSideband(f *testing.F) {
	f.Add([]byte("00000008NAK\n0009\x01PACK0006\x02.0006\x03!0000"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		in := newPackets(bytes.NewReader(answer))
		if skipToPack(in) != nil {
			return
		}
		if data, _ := io.ReadAll(&sideband{in: in}); len(data) >= len(answer) {
			t.Fatalf("%d bytes came out of %d", len(data), len(answer))
		}
	})
}

func FuzzKnownHosts(f *testing.F) {
	key := " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n"
	f.Add("[git.example.com]:2222,!other" + key + "@revoked *" + key + "|1|c2FsdA==|c3Vt" + key)
	f.Add("@cert-authority *.example.com" + key + "@revoked")
	f.Fuzz(func(t *testing.T, file string) {
		keys, _ := parseKnownHosts([]byte(file), "[git.example.com]:2222")
		if len(keys.algorithms()) > 0 && !strings.ContainsAny(file, "*?|") && !strings.Contains(strings.ToLower(file), "[git.example.com]:2222") {
			t.Fatal("a key is trusted for a host that no line names")
		}
	})
}
