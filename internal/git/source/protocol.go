package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// maxRefs bounds the refs that are kept from an advertisement. Others are only read.
const maxRefs = 200_000

const maxCapabilities = 1000

var errProtocol = errors.New("the answer is not Git's protocol")

// commandError is an HTTP error that may be meant for one command of version 2 alone.
type commandError struct{ error }

func (e commandError) Unwrap() error { return e.error }

// refusal is the server's own reason for not sending a pack.
type refusal string

func (r refusal) Error() string { return "the server says: " + string(r) }

func refused(err error) bool { return errors.As(err, new(refusal)) }

// declined reports whether the server is up, and might serve a simpler request.
func declined(err error) bool {
	return refused(err) || errors.Is(err, errProtocol) || errors.As(err, new(commandError))
}

// packets reads Git's pkt-line framing. go-git's scanner takes a cut-off stream for a malformed one.
type packets struct {
	from   *bufio.Reader
	buffer []byte
	isV2   bool
}

// delimiter ends a section in version 2 of the protocol.
const delimiter = "0001"

func appendLine(request []byte, text string) []byte {
	return fmt.Appendf(request, "%04x%s\n", len(text)+5, text)
}

func newPackets(from io.Reader) *packets { return &packets{from: bufio.NewReader(from)} }

// next returns a payload that is valid until the next call; a flush is empty.
func (p *packets) next() ([]byte, error) {
	header, err := p.read(4)
	if err != nil {
		return nil, err
	}
	length, err := strconv.ParseUint(string(header), 16, 16)
	switch {
	case p.isV2 && string(header) == delimiter:
		return header, nil
	case err != nil || (length > 0 && length < 4):
		return nil, errProtocol
	case length == 0:
		return nil, nil
	}
	payload, err := p.read(int(length) - 4)
	if text, ok := bytes.CutPrefix(payload, []byte("ERR ")); ok {
		return nil, refusal(bytes.TrimSpace(text))
	}
	return payload, err
}

func (p *packets) read(size int) ([]byte, error) {
	p.buffer = slices.Grow(p.buffer[:0], size)[:size]
	if _, err := io.ReadFull(p.from, p.buffer); err != nil {
		return nil, err
	}
	return p.buffer, nil
}

// advertisement is what a server lists before it takes a request.
type advertisement struct {
	capabilities []string
	// refs holds full names. That of an annotated tag has a twin, ending in ^{}, for its commit.
	refs map[string]plumbing.Hash
	// defaultBranch is empty if the server does not say.
	defaultBranch string
}

func (a *advertisement) offers(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// readAdvertisement keeps the refs whose names start with one of the prefixes.
func readAdvertisement(in *packets, prefixes []string) (*advertisement, error) {
	a := &advertisement{refs: map[string]plumbing.Hash{}}
	for preamble := false; ; {
		line, err := in.next()
		switch {
		case err != nil:
			return nil, err
		case len(line) == 0 && !preamble:
			return a, nil
		case len(line) == 0 || bytes.HasPrefix(line, []byte("# service=")):
			// Over HTTP, a comment and a flush of its own come first.
			preamble = len(line) > 0
		case bytes.HasPrefix(line, []byte("version 2")):
			// It lists only capabilities, one a line.
			preamble, in.isV2 = false, true
		case in.isV2:
			if err := a.addCapability(string(bytes.TrimSpace(line))); err != nil {
				return nil, err
			}
		case bytes.HasPrefix(line, []byte("shallow ")), bytes.HasPrefix(line, []byte("version 1")):
		default:
			preamble = false
			if err := a.add(bytes.TrimSuffix(line, []byte("\n")), prefixes); err != nil {
				return nil, err
			}
		}
	}
}

func (a *advertisement) addCapability(capability string) error {
	if len(a.capabilities) == maxCapabilities {
		return errProtocol
	}
	if capability == "object-format=sha256" {
		return unavailable("the repository uses SHA-256 object names, which are not supported; use a SHA-1 repository")
	}
	if branch, ok := strings.CutPrefix(capability, "symref=HEAD:"+heads); ok {
		a.defaultBranch = branch
	}
	a.capabilities = append(a.capabilities, capability)
	return nil
}

func (a *advertisement) add(line []byte, prefixes []string) error {
	line, capabilities, _ := bytes.Cut(line, []byte{0})
	for capability := range bytes.FieldsSeq(capabilities) {
		if err := a.addCapability(string(capability)); err != nil {
			return err
		}
	}
	hash, name, _ := bytes.Cut(line, []byte(" "))
	if !slices.ContainsFunc(prefixes, func(prefix string) bool { return string(name[:min(len(name), len(prefix))]) == prefix }) {
		return nil
	}
	if !plumbing.IsHash(string(hash)) || len(name) > 1024 {
		return errProtocol
	}
	if len(a.refs) == maxRefs {
		return tooManyRefs()
	}
	a.refs[string(name)] = plumbing.NewHash(string(hash))
	return nil
}

// wantRequest asks for commits, to a depth or with all their history (0). It
// offers nothing in return, so no negotiation follows.
func (a *advertisement) wantRequest(wants []plumbing.Hash, depth int) []byte {
	var capabilities string
	// Azure DevOps refuses a client without multi_ack.
	for _, name := range []string{"multi_ack", "multi_ack_detailed", "side-band-64k", "ofs-delta", "shallow", "no-progress"} {
		if a.offers(name) {
			capabilities += " " + name
		}
	}
	var request []byte
	line := func(text string) { request = appendLine(request, text) }
	for _, want := range wants {
		line("want " + want.String() + capabilities)
		capabilities = ""
	}
	if depth > 0 && a.offers("shallow") {
		line(fmt.Sprintf("deepen %d", depth))
	}
	request = append(request, pktline.FlushPkt...)
	line("done")
	return request
}

// skipToPack reads past the list of shallow commits and the acknowledgement.
func skipToPack(in *packets) error {
	for {
		line, err := in.next()
		switch {
		case err != nil:
			return err
		case bytes.HasPrefix(line, []byte("NAK")):
			return nil
		case len(line) > 0 && !bytes.HasPrefix(line, []byte("shallow ")):
			return errProtocol
		}
	}
}

// sideband reads the pack out of packets that also carry progress and errors.
type sideband struct {
	in   *packets
	rest []byte
}

func (s *sideband) Read(p []byte) (int, error) {
	for len(s.rest) == 0 {
		packet, err := s.in.next()
		switch {
		case err != nil:
			return 0, err
		case len(packet) == 0:
			return 0, io.EOF
		case packet[0] == 1:
			s.rest = packet[1:]
		case packet[0] == 3:
			return 0, refusal(bytes.TrimSpace(packet[1:]))
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
