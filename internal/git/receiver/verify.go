package receiver

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxSkew = 5 * time.Minute

var (
	errUnsigned = errors.New("the event is not signed; set the webhook's secret")
	errMismatch = errors.New("the signature does not match; give the webhook and the receiver's Secret the same token")
	errStale    = errors.New("the event's timestamp is more than five minutes off; check both clocks")
)

// verifier checks a request's signature or token. Write the body to it, then call valid, which takes constant time.
type verifier struct {
	body  io.Writer
	valid func() bool
}

func newVerifier(header http.Header, token []byte, now time.Time) (verifier, error) {
	// GitHub, Gitea and a generic sender differ only in the header.
	if signature := cmp.Or(header.Get("X-Hub-Signature-256"), header.Get("X-Gitea-Signature"), header.Get("X-Signature")); signature != "" {
		claimed, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
		mac := hmac.New(sha256.New, token)
		return verifier{mac, func() bool { return err == nil && hmac.Equal(claimed, mac.Sum(nil)) }}, nil
	}
	if key, ok := strings.CutPrefix(string(token), "whsec_"); ok && header.Get("Webhook-Signature") != "" {
		return newStandardWebhookVerifier(header, key, now)
	}
	if sent := header.Get("X-Gitlab-Token"); sent != "" {
		// Comparing digests hides the token's length too.
		claimed, want := sha256.Sum256([]byte(sent)), sha256.Sum256(token)
		return verifier{io.Discard, func() bool { return hmac.Equal(claimed[:], want[:]) }}, nil
	}
	return verifier{}, errUnsigned
}

// newStandardWebhookVerifier follows the Standard Webhooks scheme, as GitLab's signing tokens do.
func newStandardWebhookVerifier(header http.Header, encodedKey string, now time.Time) (verifier, error) {
	key, err := base64.StdEncoding.DecodeString(encodedKey)
	if err != nil || len(key) == 0 {
		return verifier{}, errMismatch
	}
	timestamp := header.Get("Webhook-Timestamp")
	if seconds, err := strconv.ParseInt(timestamp, 10, 64); err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > maxSkew {
		return verifier{}, errStale
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + timestamp + "."))
	return verifier{mac, func() bool {
		want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(claimed string) bool {
			return hmac.Equal([]byte(claimed), want)
		})
	}}, nil
}
