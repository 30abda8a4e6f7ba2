package source

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/pack"
	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

const pgpKeyHeader = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

var errSignatureTime = errors.New("has a signature or key that has expired, or is dated in the future")

func (r Request) verifies() bool { return r.VerifyMode != "" || r.Keys != nil }

func unverified(format string, args ...any) *Error {
	return failure(v1alpha1.ReasonVerificationFailed, format, args...)
}

func verify(store *pack.Store, t target, commit *object.Commit, request Request) error {
	keys, err := parseKeyring(request.Keys)
	if err != nil {
		return err
	}
	switch request.VerifyMode {
	case "", "HEAD":
	case "Tag":
		return keys.verifyTag(store, t)
	case "TagAndHEAD":
		if err := keys.verifyTag(store, t); err != nil {
			return err
		}
	default:
		return unverified("spec.source.verify.mode %q is unknown; use HEAD, Tag or TagAndHEAD", request.VerifyMode)
	}
	return keys.verify("commit "+t.Hash, commit.PGPSignature, commit.EncodeWithoutSignature)
}

type keyring struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// parseKeyring tells the kinds of key apart by their content, whatever their names.
func parseKeyring(secret map[string][]byte) (keys keyring, err error) {
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		text := string(httpclient.Text(secret[name]))
		if strings.Contains(text, pgpKeyHeader) {
			err = keys.addPGP(text)
		} else {
			err = keys.addSSH(text)
		}
		if err != nil {
			return keys, unverified("%s in the verify Secret is not a public key; use the output of gpg --export --armor, or an SSH .pub file", name)
		}
	}
	if len(keys.pgp)+len(keys.ssh) == 0 {
		return keys, unverified("the Secret that spec.source.verify.secretRef names holds no key; add the signers' public keys")
	}
	return keys, nil
}

func (k *keyring) addPGP(text string) error {
	for _, block := range strings.Split(text, pgpKeyHeader)[1:] {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpKeyHeader + block))
		if err != nil {
			return err
		}
		k.pgp = append(k.pgp, entities...)
	}
	return nil
}

func (k *keyring) addSSH(text string) error {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return err
		}
		k.ssh = append(k.ssh, key)
	}
	return nil
}

func (k keyring) verifyTag(store *pack.Store, t target) error {
	if !t.isTag {
		return unverified("spec.source.verify.mode asks for a signed tag, but no tag is followed; set spec.source.ref.tag or semver, or use mode HEAD")
	}
	tag, err := object.GetTag(store, t.want)
	if err != nil {
		return unverified("tag %s is not signed; make it with git tag --sign", t.Name)
	}
	// Otherwise anyone who may push could pass off an old signed tag under a new name.
	if tag.Name != t.Name || tag.Target.String() != t.Hash {
		return unverified("tag %s was made as %q, for %s; sign a tag of that name on the commit itself", t.Name, tag.Name, tag.Target)
	}
	return k.verify("tag "+t.Name, tag.PGPSignature, tag.EncodeWithoutSignature)
}

func (k keyring) verify(what, signature string, encode func(plumbing.EncodedObject) error) error {
	if err := k.check(signature, encode); err != nil {
		return errors.Join(unverified("%s %v; sign it with a key in the Secret that spec.source.verify.secretRef names", what, err), err)
	}
	return nil
}

// check's error continues a sentence about what is signed.
func (k keyring) check(signature string, encode func(plumbing.EncodedObject) error) error {
	var signed plumbing.MemoryObject
	if err := encode(&signed); err != nil {
		return err
	}
	payload, err := signed.Reader()
	if err != nil {
		return err
	}
	switch {
	case signature == "":
		return errors.New("is not signed")
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		return k.checkSSH(payload, signature)
	case strings.HasPrefix(signature, "-----BEGIN PGP "):
		return k.checkPGP(payload, signature)
	}
	return errors.New("has a signature that is neither OpenPGP nor SSH")
}

var errNoKey = errors.New("cannot be verified, since there is no public key for it that can be read")

var errBadSignature = errors.New("has a signature that does not match its content")

func (k keyring) checkSSH(payload io.Reader, armored string) error {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return errBadSignature
	}
	if !containsKey(k.ssh, signature.PublicKey) {
		return fmt.Errorf("is signed by the SSH key %s, which is not trusted", ssh.FingerprintSHA256(signature.PublicKey))
	}
	if sshsig.Verify(payload, signature, signature.PublicKey, signature.HashAlgorithm, "git") != nil {
		return errBadSignature
	}
	return nil
}

func (k keyring) checkPGP(payload io.Reader, armored string) error {
	switch _, err := openpgp.CheckArmoredDetachedSignature(k.pgp, payload, strings.NewReader(armored), nil); {
	case err == nil:
		return nil
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return errors.New("is signed by an OpenPGP key that is not trusted")
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return errors.New("is signed by an OpenPGP key that was revoked")
	case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrSignatureExpired):
		return errSignatureTime
	}
	return errBadSignature
}
