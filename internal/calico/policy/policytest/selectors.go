package policytest

// The terms use every operator, and each is true of some of the world and false of the rest.
var (
	podTerms = []string{
		"all()", "has(app)", "has(stage)", "has(data)", "has(zone)",
		"app == 'web'", `app == "db"`, "stage == 'live'", "app != 'web'", "stage != 'test'",
		"app in {'web', 'api'}", "app in {'db', 'dns'}", "stage not in {'live'}", "app not in {'db', 'web'}",
		"app contains 'b'", "app starts with 'web'", "app starts with 'd'", "app ends with 'b'",
		"projectcalico.org/namespace == 'shop'", "has(projectcalico.org/namespace)",
		"projectcalico.org/serviceaccount == 'front'", "projectcalico.org/orchestrator == 'k8s'",
	}
	namespaceTerms = []string{
		"all()", "has(env)", "has(team)", "team == 'blue'", "team != 'red'", "env != 'prod'", "team in {'red', 'blue-sky'}",
		"team not in {'blue'}", "team starts with 'blue'", "team ends with 'e'", "team contains 'e-s'",
		"projectcalico.org/name == 'bank'", "kubernetes.io/metadata.name in {'shop', 'labs'}",
	}
	accountTerms = []string{
		"all()", "has(role)", "has(audit)", "role == 'edge'", "role != 'store'", "role in {'store'}", "projectcalico.org/name == 'back'",
	}
)

func (g *generator) selector(terms []string) string {
	term := func() string { return pick(g, terms...) }
	switch g.IntN(12) {
	case 0:
		return "!" + term()
	case 1:
		return term() + " && " + term()
	case 2, 3:
		return term() + " || " + term()
	case 4:
		return term() + " || " + term() + " && !" + term()
	case 5:
		return "!(" + term() + " && " + term() + ")"
	}
	return term()
}

// labelTerm is a key and values for one of Kubernetes' selectors.
type labelTerm struct {
	key    string
	values []string
}

var (
	podLabels       = []labelTerm{{"app", []string{"web", "db", "api", "dns"}}, {"stage", []string{"live", "test"}}}
	namespaceLabels = []labelTerm{
		{"team", []string{"blue", "red"}}, {"env", []string{"prod"}}, {"kubernetes.io/metadata.name", []string{"bank", "labs", "shop"}},
	}
)

func (g *generator) labelSelector(terms []labelTerm) fields {
	selector := fields{}
	if term := pick(g, terms...); g.chance(35) {
		selector["matchLabels"] = labels{term.key: pick(g, term.values...)}
	}
	if term := pick(g, terms...); g.chance(45) {
		expression := fields{"key": term.key, "operator": pick(g, "Exists", "DoesNotExist")}
		if g.chance(60) {
			expression["operator"], expression["values"] = pick(g, "In", "NotIn"), some(g, 2, term.values...)
		}
		selector["matchExpressions"] = []fields{expression}
	}
	return selector
}
