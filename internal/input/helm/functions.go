package helm

import (
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// unrepeatable lists the functions whose results differ between a pull request and the controller.
var unrepeatable = []struct{ names, gives, fix string }{
	{"randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES",
		"a random value", "set the value that the template would make up"},
	{"genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey",
		"a new key or certificate", "have the cluster issue it, or create its Secret yourself"},
	{"ago date dateInZone date_in_zone htmlDate htmlDateInZone durationRound", "the time", fixTime},
	{"lookup", "what a cluster holds", "set the value that the template looks for"},
	{"getHostByName", "an answer from DNS", "give the address as a value"},
}

const fixTime = "turn off what needs it"

const fixForCilium = "set hubble.tls.auto.method (and clustermesh.apiserver.tls.auto.method) to cronJob or certmanager, " +
	"or hubble.enabled to false; give k8sServiceHost as an address, not as auto"

// functionsFor replaces some of Helm's functions. A call of an unrepeatable one fails, and is described in refused.
func functionsFor(chartName string, now func() time.Time, refused *diag.Problem) template.FuncMap {
	functions := template.FuncMap{"keys": sortedKeys, "values": valuesByKey, "now": now}
	for _, group := range unrepeatable {
		for name := range strings.FieldsSeq(group.names) {
			functions[name] = func(...any) (any, error) {
				*refused = diag.Problem{Message: "calls " + name + ", which gives " + group.gives + ", so renders would differ", Fix: group.fix}
				if chartName == "cilium" {
					refused.Fix = fixForCilium
				}
				return nil, *refused
			}
		}
	}
	return functions
}

// Helm's own keys and values come in a random order.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func valuesByKey(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
