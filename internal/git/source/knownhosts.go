package source

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeys is what a known_hosts file says about one host and port. The
// libraries for that format read only from disk, which may be full or read-only.
type hostKeys struct{ plain, authorities, revoked []ssh.PublicKey }

// trustHosts makes config accept only the keys that knownHosts lists for address.
func trustHosts(config *ssh.ClientConfig, address string, knownHosts []byte) error {
	keys, err := parseKnownHosts(knownHosts, strings.ToLower(knownhosts.Normalize(address)))
	if err != nil {
		return err
	}
	// A server has several keys, and would otherwise offer one that is not listed.
	if config.HostKeyAlgorithms = keys.algorithms(); len(config.HostKeyAlgorithms) == 0 {
		return fmt.Errorf("the Secret's known_hosts has no key for %s; %s", knownhosts.Normalize(address), rescanHint(address))
	}
	checker := &ssh.CertChecker{
		IsHostAuthority: func(key ssh.PublicKey, _ string) bool { return containsKey(keys.authorities, key) },
		IsRevoked: func(cert *ssh.Certificate) bool {
			return containsKey(keys.revoked, cert) || containsKey(keys.revoked, cert.Key) || containsKey(keys.revoked, cert.SignatureKey)
		},
		HostKeyFallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !containsKey(keys.plain, key) || containsKey(keys.revoked, key) {
				return errors.ErrUnsupported
			}
			return nil
		},
	}
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if checker.CheckHostKey(host, remote, key) != nil {
			return authFailure("the Secret's known_hosts does not vouch for the server's host key %s %s; if the server really has a new key, %s",
				key.Type(), ssh.FingerprintSHA256(key), rescanHint(address))
		}
		return nil
	}
	return nil
}

func rescanHint(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("fill known_hosts from `ssh-keyscan -p %s %s`, after checking the fingerprints", port, host)
}

func parseKnownHosts(file []byte, host string) (keys hostKeys, err error) {
	for i, line := range bytes.Split(file, []byte("\n")) {
		fields := strings.Fields(string(line))
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		list := &keys.plain
		switch fields[0] {
		case "@cert-authority":
			list, fields = &keys.authorities, fields[1:]
		case "@revoked":
			list, fields = &keys.revoked, fields[1:]
		}
		// Like OpenSSH, leave other hosts' lines unread. A revoked key is revoked for all.
		if len(fields) == 0 || (list != &keys.revoked && !matchesHost(fields[0], host)) {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Join(fields[1:], " ")))
		if err != nil {
			return keys, fmt.Errorf("line %d of the Secret's known_hosts holds no valid key; write host, key type and key, as ssh-keyscan does", i+1)
		}
		*list = append(*list, key)
	}
	return keys, nil
}

// literalBrackets keeps path.Match from reading [host]:port as a character class.
var literalBrackets = strings.NewReplacer("[", `\[`, "]", `\]`, `\`, `\\`)

func matchesHost(patterns, host string) bool {
	if hashed, ok := strings.CutPrefix(patterns, "|1|"); ok {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
	}
	matched := false
	for pattern := range strings.SplitSeq(strings.ToLower(patterns), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(literalBrackets.Replace(pattern), host); ok || pattern == "["+host+"]:22" {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func (k hostKeys) algorithms() []string {
	var algorithms []string
	if len(k.authorities) > 0 {
		algorithms = []string{
			ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
			ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		}
	}
	for _, key := range k.plain {
		if key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, key.Type())
		}
	}
	return algorithms
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}
