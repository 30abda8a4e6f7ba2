package review

import (
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

func (r Result) count(test func(plan.Change) bool) int {
	n := 0
	for _, c := range r.Clusters {
		if slices.ContainsFunc(c.Changes, test) {
			n++
		}
	}
	return n
}

// conclusion says in a word and a sentence whether the change can be merged.
func (r Result) conclusion() (word, sentence string) {
	changing := r.count(func(plan.Change) bool { return true })
	of := func(n int) string {
		if n == changing {
			return plural(n, "cluster")
		}
		return fmt.Sprintf("%d of the %d clusters that change", n, changing)
	}
	at := func(risk plan.Risk) int { return r.count(func(c plan.Change) bool { return c.Risk == risk }) }
	cutting, opening := r.countWith(traffic.Cut), r.countWith(traffic.Opened)
	isOtherProblem := func(p diag.Problem) bool { return p.Field != plan.ExpectField }
	rollsOnlyByCuts := cutting > 0 && cutting == at(plan.Rolling) && !slices.ContainsFunc(r.Clusters, Cluster.startsPods)
	switch held := r.count(plan.Change.Held); {
	case len(r.Problems) > 0 && !slices.ContainsFunc(r.Problems, isOtherProblem):
		return "Invalid", "It does not meet " + plural(len(r.Problems), "expectation") + ", so the controller refuses it."
	case len(r.Problems) > 0:
		return "Invalid", plural(len(r.Problems), "error") + " to fix; a cluster that does not render is not planned."
	case changing == 0:
		return "No changes", "No cluster's objects change."
	case at(plan.Forbidden) > 0:
		return "Forbidden", "It would break the network of " + of(at(plan.Forbidden)) + ". The controller will write nothing there."
	case held > 0:
		return "Needs approval", "It can drop traffic in " + of(held) + ", so the controller holds it."
	case at(plan.Disruptive) > 0:
		return "Approved", "It can drop traffic in " + of(at(plan.Disruptive)) + ", and every such change is approved."
	case rollsOnlyByCuts:
		return "Rolling", "It cuts traffic of the changed policies' own namespaces in " + of(cutting) + ", which needs no approval."
	case at(plan.Rolling) > 0 && !r.isAllCalico():
		return "Rolling", "It starts or restarts the CNI's pods in " + of(at(plan.Rolling)) + "."
	case at(plan.Rolling) > 0:
		return "Rolling", "It starts or restarts Calico's pods in " + of(at(plan.Rolling)) + "."
	case opening > 0:
		return "Safe", "It restarts nothing and cuts no traffic. It opens some in " + of(opening) + "."
	}
	return "Safe", "It restarts nothing in " + plural(changing, "cluster") + "."
}

// approvable reports whether `plan --approve` is the next step.
func (r Result) approvable() bool {
	return len(r.Problems) == 0 && slices.ContainsFunc(r.Clusters, Cluster.approvable)
}

func (c Cluster) approvable() bool { return c.Risk != plan.Forbidden && c.held() }
