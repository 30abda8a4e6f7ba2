package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/cli/scaffold"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// importOutput is where an import goes: to standard output, or into a cluster's directory.
type importOutput struct {
	scaffoldFlags
	dir   string
	force bool
}

// withImportOutput makes cmd print or write what convert returns.
func withImportOutput(cmd *cobra.Command, convert func(*cobra.Command, []string) (*importer.Result, error)) *cobra.Command {
	var out importOutput
	cmd.Flags().StringVar(&out.dir, "out", "", "the cluster's directory, such as overlays/prod (default: print the file)")
	cmd.Flags().BoolVar(&out.force, "force", false, "replace the file that is in that directory")
	out.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.check(cmd.Flags().Changed("policies")); err != nil {
			return err
		}
		result, err := convert(cmd, args)
		if err != nil {
			return err
		}
		printProblems(cmd.ErrOrStderr(), result.Warnings, nil)
		for _, problem := range result.Notes {
			fmt.Fprintln(cmd.ErrOrStderr(), "not carried over:", problem.Error())
		}
		return out.write(cmd, result)
	}
	return cmd
}

func (o *importOutput) check(withPolicies bool) error {
	ext := strings.ToLower(filepath.Ext(o.dir))
	looksLikeFile := ext == ".yaml" || ext == ".yml"
	file, fileExists := scaffold.ClusterFile(o.dir)
	policies := filepath.Join(o.dir, scaffold.PoliciesDir)
	switch {
	case o.dir == "" && o.crdsFrom != "":
		return errors.New("--crds-from needs --out")
	case looksLikeFile && !localfile.Exists(o.dir+string(filepath.Separator)):
		return fmt.Errorf("--out: %s names a file; give the cluster's directory, or omit the flag and redirect the output", diag.Quote(o.dir))
	case o.dir == "" || o.force:
	case fileExists:
		return diag.Problem{Position: diag.Position{File: file}, Message: "exists", Fix: "pass --force to replace it, or choose another --out"}
	case withPolicies && localfile.Exists(policies):
		return diag.Problem{Position: diag.Position{File: policies}, Message: "exists", Fix: "pass --force to replace its files"}
	}
	return nil
}

func (o *importOutput) write(cmd *cobra.Command, result *importer.Result) error {
	if o.dir == "" {
		_, err := cmd.OutOrStdout().Write(result.File)
		return err
	}
	top, err := localfile.Top(o.dir)
	if err != nil {
		return err
	}
	writer := o.writer(cmd)
	if err := writer.WriteCluster(cmd.Context(), top, o.dir, scaffold.Cluster{Content: result.File, Spec: result.Spec}); err != nil {
		return err
	}
	return writer.WritePolicies(top, o.dir, result.Policies)
}
