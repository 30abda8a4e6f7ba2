package calico

import (
	"fmt"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// CheckSelector checks a selector of nodes or namespaces, where global() has
// no meaning. The error is a diag.Problem without a position.
func CheckSelector(text string) error {
	parsed, err := selector.Parse(text)
	if err != nil {
		return err
	}
	parsed.Walk(func(term *selector.Selector) {
		if term.Op == selector.Global {
			err = diag.Problem{
				Message: fmt.Sprintf("%s is not a valid Calico selector: global() belongs in the namespaceSelector of a rule", diag.Quote(text)),
				Fix:     "write all() to select everything",
			}
		}
	})
	return err
}
