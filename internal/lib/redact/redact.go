// Package redact keeps secrets out of text that others wrote, such as a server's
// error, before that text reaches a log, an event or a status.
package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mask stands where a secret stood.
const Mask = "[redacted]"

const (
	// A shorter piece of an encoded or multi-line secret would match by chance.
	minPiece   = 6
	maxExcerpt = 4096
)

var userinfo = regexp.MustCompile(`(?i)\b(https?|socks5h?)://[^\s/]+@|\b(ssh)://[^\s/:]*:[^\s/]*@`)

// Text returns text as one line, without the credentials of any URL in it, and
// without the secrets, whether plain, quoted, URL-encoded, or in hex or base64.
func Text(text string, secrets ...string) string {
	// Marking, unlike replacing, leaves nothing of secrets that overlap.
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		for _, form := range forms(secret) {
			mark(hidden, text, form)
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return userinfo.ReplaceAllString(Line(out.String()), "$1$2://"+Mask+"@")
}

func mark(hidden []bool, text, form string) {
	for from := 0; form != ""; from++ {
		at := strings.Index(text[from:], form)
		if at < 0 {
			return
		}
		from += at
		for i := range len(form) {
			hidden[from+i] = true
		}
	}
}

func forms(secret string) []string {
	if secret = strings.TrimSpace(secret); secret == "" {
		return nil
	}
	asJSON, _ := json.Marshal(secret)
	quoted := strconv.Quote(secret)
	all := []string{
		secret, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]), html.EscapeString(secret),
		url.QueryEscape(secret), url.PathEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
		url.User(secret).String(), base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	pieces := append(strings.Split(secret, "\n"), hex.EncodeToString([]byte(secret)))
	// Inside a longer base64 string, a secret reads in one of three ways.
	for skip := range min(3, len(secret)) {
		whole := []byte(secret[skip : skip+(len(secret)-skip)/3*3])
		pieces = append(pieces, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
	}
	for _, piece := range pieces {
		if piece = strings.TrimSpace(piece); len(piece) >= minPiece {
			all = append(all, piece)
		}
	}
	return all
}

// Line turns each run of spaces, line breaks and control characters into one space.
func Line(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// Shorten cuts text to at most limit characters. Redact first: half a secret is not recognised.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// Excerpt returns the redacted start of a server's error text, or "" if that
// is a web page or too long to be read whole.
func Excerpt(body io.Reader, secrets ...string) string {
	data, err := io.ReadAll(io.LimitReader(body, maxExcerpt))
	text := strings.TrimSpace(string(data))
	if err != nil || len(data) == maxExcerpt || strings.HasPrefix(text, "<") {
		return ""
	}
	return Shorten(Text(text, secrets...), 200)
}
