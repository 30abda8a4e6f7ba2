package notify

import (
	"errors"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

// maxText keeps a message within the 4,000 characters that Slack advises.
const maxText = 3000

// slackEscaper leaves no way to write a link or a mention such as <!channel>.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// alertBody has two fields for Slack, and the rest for programs.
type alertBody struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
	Cluster  string `json:"cluster"`
	Reason   string `json:"reason"`
	Revision string `json:"revision,omitempty"`
	Message  string `json:"message"`
}

func webhookTarget(config Config) (*target[Alert], error) {
	if config.WebhookSecret == nil {
		return nil, nil
	}
	address, ok := parseAddress(string(httpclient.Text(config.WebhookSecret["address"])))
	if !ok {
		return nil, errors.New("the Secret that spec.notify.webhook.secretRef names has no valid address; add an http:// or https:// URL")
	}
	// Whoever knows the address may post, so any long part of it may be the secret.
	password, _ := address.User.Password()
	secrets := []string{password}
	isSeparator := func(r rune) bool { return strings.ContainsRune("/?&=", r) }
	for _, part := range strings.FieldsFunc(address.Path+"?"+address.RawQuery, isSeparator) {
		if len(part) >= 8 {
			secrets = append(secrets, part)
		}
	}
	to, err := newEndpoint(address.String(), config.WebhookSecret, secrets...)
	if err != nil {
		return nil, err
	}
	return &target[Alert]{endpoint: to, encode: func(alert Alert) (string, any) {
		body := alertBody{
			Cluster:  config.Cluster,
			Reason:   alert.Reason,
			Revision: alert.Revision,
			Message:  redact.Shorten(redact.Text(alert.Message), maxText),
		}
		headline := body.Cluster + ": " + body.Reason
		if body.Revision != "" {
			headline += " at " + body.Revision
		}
		body.Text = slackEscaper.Replace(redact.Shorten(redact.Line(headline)+"\n"+body.Message, maxText))
		return "", body
	}}, nil
}
