package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// command sends one of version 2 of the protocol.
func (l *listing) command(name string, arguments []string) error {
	request := append(appendLine(nil, "command="+name), delimiter...)
	for _, argument := range arguments {
		request = appendLine(request, argument)
	}
	err := l.send(append(request, pktline.FlushPkt...))
	l.in.from.Reset(l.exchange)
	return err
}

// lsRefs has the server list only the refs that start with one of the prefixes, and name its default branch.
func (l *listing) lsRefs(prefixes []string) error {
	arguments := []string{"peel", "symrefs", "ref-prefix HEAD"}
	for _, prefix := range prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	if err := l.command("ls-refs", arguments); err != nil {
		return err
	}
	for {
		line, err := l.in.next()
		if errors.Is(err, io.EOF) {
			// Git says nothing to a command that a proxy has passed on without the protocol's version.
			return errProtocol
		}
		if err != nil || len(line) == 0 {
			return err
		}
		if err := l.addListed(string(line), prefixes); err != nil {
			return err
		}
	}
}

// addListed reads a hash, a ref's name, and its attributes.
func (a *advertisement) addListed(line string, prefixes []string) error {
	fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
	if len(fields) < 2 || !plumbing.IsHash(fields[0]) {
		return errProtocol
	}
	hash, name := fields[0], fields[1]
	for _, attribute := range fields[2:] {
		if branch, ok := strings.CutPrefix(attribute, "symref-target:"+heads); ok && name == "HEAD" {
			a.defaultBranch = branch
		}
		if commit, ok := strings.CutPrefix(attribute, "peeled:"); ok {
			if err := a.add([]byte(commit+" "+name+peeled), prefixes); err != nil {
				return err
			}
		}
	}
	return a.add([]byte(hash+" "+name), prefixes)
}

// fetchOffers is false for every feature in version 0.
func (a *advertisement) fetchOffers(feature string) bool {
	return slices.ContainsFunc(a.capabilities, func(capability string) bool {
		features, isFetch := strings.CutPrefix(capability, "fetch=")
		return isFetch && slices.Contains(strings.Fields(features), feature)
	})
}

func (a *advertisement) offersPartialClones() bool {
	return a.fetchOffers("filter") && a.fetchOffers("shallow")
}

type fetchCommand struct {
	wants []plumbing.Hash
	// depth is 0 for all history, and for objects that have none.
	depth int
	// withoutFiles asks for commits and directories only.
	withoutFiles bool
	// have is a commit whose directories need not be sent again, or zero.
	have plumbing.Hash
}

// fetch returns the pack.
func (l *listing) fetch(c fetchCommand) (io.Reader, error) {
	arguments := []string{"ofs-delta", "no-progress"}
	if c.depth > 0 && l.fetchOffers("shallow") {
		arguments = append(arguments, fmt.Sprint("deepen ", c.depth))
	}
	if c.withoutFiles {
		arguments = append(arguments, "filter blob:none")
	}
	for _, want := range c.wants {
		arguments = append(arguments, "want "+want.String())
	}
	if !c.have.IsZero() {
		arguments = append(arguments, "thin-pack", "shallow "+c.have.String(), "have "+c.have.String())
	}
	if err := l.command("fetch", append(arguments, "done")); err != nil {
		return nil, err
	}
	for {
		switch line, err := l.in.next(); {
		case err != nil:
			return nil, err
		case len(line) == 0:
			return nil, errProtocol
		case bytes.HasPrefix(line, []byte("packfile")):
			return &sideband{in: l.in}, nil
		}
	}
}
