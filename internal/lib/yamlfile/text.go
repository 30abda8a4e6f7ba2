package yamlfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Text returns data as UTF-8 with LF line ends and no byte order mark, however
// an editor saved it. The error is a diag.List.
func Text(file string, data []byte) ([]byte, error) {
	if len(data)%2 == 0 {
		switch {
		case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
			data = fromUTF16(data, binary.LittleEndian)
		case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
			data = fromUTF16(data, binary.BigEndian)
		}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if at := firstNonText(data); at >= 0 {
		return nil, diag.List{{
			Position: diag.Position{File: file, Line: lineAt(data, at)},
			Message:  "is not UTF-8 text", Fix: "save the file as UTF-8",
		}}
	}
	return data, nil
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

func firstNonText(data []byte) int {
	if utf8.Valid(data) {
		return bytes.IndexByte(data, 0)
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
