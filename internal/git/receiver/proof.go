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

// proof is a sender's claim to know the token. Write the body, then ask, in constant time.
type proof struct {
	body  io.Writer
	holds func() bool
}

func proofOf(header http.Header, token []byte, now time.Time) (proof, error) {
	// GitHub, Gitea and a generic sender differ only in the header.
	if signature := cmp.Or(header.Get("X-Hub-Signature-256"), header.Get("X-Gitea-Signature"), header.Get("X-Signature")); signature != "" {
		claimed, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
		mac := hmac.New(sha256.New, token)
		return proof{mac, func() bool { return err == nil && hmac.Equal(claimed, mac.Sum(nil)) }}, nil
	}
	if key, ok := strings.CutPrefix(string(token), "whsec_"); ok && header.Get("Webhook-Signature") != "" {
		return standardProof(header, key, now)
	}
	if sent := header.Get("X-Gitlab-Token"); sent != "" {
		// Comparing digests hides the token's length too.
		claimed, want := sha256.Sum256([]byte(sent)), sha256.Sum256(token)
		return proof{io.Discard, func() bool { return hmac.Equal(claimed[:], want[:]) }}, nil
	}
	return proof{}, errUnsigned
}

// standardProof follows the Standard Webhooks scheme, as GitLab's signing tokens do.
func standardProof(header http.Header, encodedKey string, now time.Time) (proof, error) {
	key, err := base64.StdEncoding.DecodeString(encodedKey)
	if err != nil || len(key) == 0 {
		return proof{}, errMismatch
	}
	timestamp := header.Get("Webhook-Timestamp")
	if seconds, err := strconv.ParseInt(timestamp, 10, 64); err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > maxSkew {
		return proof{}, errStale
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + timestamp + "."))
	return proof{mac, func() bool {
		want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(claimed string) bool {
			return hmac.Equal([]byte(claimed), want)
		})
	}}, nil
}
