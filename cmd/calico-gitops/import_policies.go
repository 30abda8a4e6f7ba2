package main

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/live"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// importPolicies adds the cluster's policies to an import or, unless they are wanted, says how many there are.
func importPolicies(ctx context.Context, config *rest.Config, result *importer.Result, wanted bool) error {
	policies, err := preflight.ReadPolicies(ctx, config)
	if apierrors.IsForbidden(err) && !wanted {
		result.Warnings = append(result.Warnings, diag.Problem{Message: "the cluster's policies were not counted: " + err.Error()})
		return nil
	}
	if err == nil {
		policies, err = live.UsersPolicies(policies, result)
	}
	switch {
	case err != nil:
		return err
	case wanted:
		var warnings diag.List
		result.Policies, warnings = live.ImportPolicies(policies, result.Spec.Version)
		result.Warnings = append(result.Warnings, warnings...)
	case len(policies) > 0:
		result.Warnings = append(result.Warnings, diag.Problem{
			Message: fmt.Sprintf("the cluster's policies, tiers and network sets (%d) are not imported, and stay as they are", len(policies)),
			Fix:     "to have them in Git, pass --policies with --out",
		})
	}
	return nil
}
