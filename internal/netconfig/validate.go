package netconfig

import (
	"github.com/calico-gitops/calico-gitops/internal/repo"
)

func validate(config *Config, _ repo.Tree, rep *report) {
	checkRequired(rep, specShape, config.given)
}

func checkRequired(rep *report, s *shape, v *value) {
	if v.invalid {
		return
	}
	for _, field := range s.fields {
		child := v.get(field.name)
		if field.required && (child == nil || field.element != nil && len(child.children) == 0 && !child.invalid) {
			rep.fail(&value{at: v.at, field: joinField(v.field, field.name)}, "is required", "set it here, or in a file that this one extends")
		}
	}
	for _, child := range v.children {
		checkRequired(rep, s.child(child.key), child)
	}
}
