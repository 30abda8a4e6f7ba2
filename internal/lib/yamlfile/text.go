package yamlfile

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Text returns data as UTF-8 with LF line ends and no byte order mark, however
// an editor saved it. The error is a diag.List.
func Text(file string, data []byte) ([]byte, error) {
	// Nop leaves invalid UTF-8 as it is, so that it can be reported.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, diag.List{{Position: diag.Position{File: file}, Message: err.Error(), Fix: "save the file as UTF-8"}}
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	at := bytes.IndexByte(text, 0)
	if !utf8.Valid(data) {
		// U+FFFD matches invalid UTF-8, and what the decoder made of broken UTF-16.
		at = bytes.IndexAny(text, "\x00\ufffd")
	}
	if at >= 0 {
		return nil, diag.List{{
			Position: diag.Position{File: file, Line: lineAt(text, at)},
			Message:  "is not UTF-8 text", Fix: "save the file as UTF-8",
		}}
	}
	return text, nil
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
