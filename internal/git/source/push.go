package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/hiddeco/sshsig"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

// FileCommit is a commit without a parent that holds one file, so that a ref which is set to one keeps no history.
type FileCommit struct {
	Hash string
	pack []byte
}

// NewFileCommit signs the commit with the identity in signWith, unless that is nil.
func NewFileCommit(name string, content []byte, at time.Time, signWith map[string][]byte) (FileCommit, error) {
	objects := memory.NewStorage()
	var hashes []plumbing.Hash
	add := func(encode func(plumbing.EncodedObject) error) plumbing.Hash {
		encoded := &plumbing.MemoryObject{}
		_ = encode(encoded)                          // into memory
		hash, _ := objects.SetEncodedObject(encoded) // likewise
		hashes = append(hashes, hash)
		return hash
	}
	blob := add(func(o plumbing.EncodedObject) error {
		o.SetType(plumbing.BlobObject)
		_, err := o.(io.Writer).Write(content)
		return err
	})
	tree := object.Tree{Entries: []object.TreeEntry{{Name: name, Mode: filemode.Regular, Hash: blob}}}
	author := object.Signature{Name: httpclient.UserAgent, Email: httpclient.UserAgent + "@invalid", When: at.UTC()}
	commit := &object.Commit{Author: author, Committer: author, Message: "Write " + name + "\n", TreeHash: add(tree.Encode)}
	if signWith != nil {
		if err := sign(commit, signWith); err != nil {
			return FileCommit{}, err
		}
	}
	hash := add(commit.Encode)
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, objects, false).Encode(hashes, 0)
	return FileCommit{Hash: hash.String(), pack: pack.Bytes()}, err
}

func sign(commit *object.Commit, secret map[string][]byte) error {
	signer, err := parseIdentity(secret)
	if err != nil {
		return authFailure("the Secret that signs has no identity that can be read; put an SSH private key there, and any passphrase in password")
	}
	var unsigned plumbing.MemoryObject
	if err := commit.EncodeWithoutSignature(&unsigned); err != nil {
		return err
	}
	payload, _ := unsigned.Reader() // from memory
	signature, err := sshsig.Sign(payload, signer, sshsig.HashSHA512, "git")
	if err == nil {
		commit.PGPSignature = string(sshsig.Armor(signature))
	}
	return err
}

// Replace points a ref at the commit, whatever it held. It returns that hash, or "" for a new ref.
func (c *Client) Replace(ctx context.Context, request Request, ref string, commit FileCommit) (replaced string, err error) {
	err = c.call(ctx, request, func(ctx context.Context, r *remote) error {
		e, err := r.open(ctx, receivePack)
		if err != nil {
			return err
		}
		defer e.close()
		in := newPackets(e)
		advertised, err := readAdvertisement(in, []string{ref})
		if err != nil {
			return err
		}
		old := advertised.refs[ref]
		if !old.IsZero() {
			replaced = old.String()
		}
		command := appendLine(nil, fmt.Sprintf("%s %s %s\x00report-status", old, commit.Hash, ref))
		if err := e.send(append(append(command, pktline.FlushPkt...), commit.pack...)); err != nil {
			return err
		}
		in.from.Reset(e)
		return readPushReport(in, ref)
	})
	return replaced, err
}

func readPushReport(in *packets, ref string) error {
	for {
		packet, err := in.next()
		switch line := strings.TrimSpace(string(packet)); {
		case err != nil:
			return err
		case line == "ok "+ref:
			return nil
		case line == "":
			return errProtocol
		case line != "unpack ok":
			return unavailable("the server refuses the push (%s); check that the credentials may force-push %s", line, ref)
		}
	}
}
