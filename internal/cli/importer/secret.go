package importer

import "regexp"

var (
	secretName  = regexp.MustCompile(`(?i)passw|secret|token|credential|vault|(^|_)(pass|pwd?|auth|(api|access|private)?key)$`)
	secretValue = regexp.MustCompile(`://[^/\s]*@|\S+:\S+@|PRIVATE KEY|\$ANSIBLE_VAULT`)
)

// LooksSecret reports whether a variable should stay out of Git, going by its
// name, or by a value such as a URL with a password.
func LooksSecret(name, value string) bool {
	return secretName.MatchString(name) || secretValue.MatchString(value)
}
