package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func newExplainCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "explain DIR [FIELD]",
		Short: "Show a cluster's effective settings, and where each comes from",
		Long: `Shows each value after extends and defaults, with the file and line that set it.
FIELD narrows that to one setting or block. Patches in a kustomization.yaml are
not settings; render shows their effect.`,
		Example: `  calico-gitops explain overlays/prod-eu
  calico-gitops explain overlays/prod-eu ipPools.default-ipv4-ippool.encapsulation`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return explain(cmd, args[0], append(args, "")[1], format)
		},
	}
	outputVar(cmd, &format, "json")
	return cmd
}

func explain(cmd *cobra.Command, osPath, field, format string) error {
	location, err := fleet.Locate(osPath)
	if err != nil {
		return err
	}
	config, err := netconfig.Load(location.Tree, netconfig.ClusterDir(location.Tree, location.Name))
	if err != nil {
		return location.Relative(diag.From(err))
	}
	settings, err := config.Explain(field)
	if err != nil {
		return err
	}
	printProblems(cmd.ErrOrStderr(), location.Relative(config.Warnings), nil)
	if format == "json" {
		return writeJSON(cmd.OutOrStdout(), map[string][]netconfig.Setting{"settings": settings})
	}
	return printSettings(cmd.OutOrStdout(), settings)
}

func printSettings(w io.Writer, settings []netconfig.Setting) error {
	// One long value would push every origin off the screen.
	width := 60
	if len(settings) == 1 {
		width = netconfig.MaxFileSize
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FIELD\tVALUE\tFROM")
	for _, setting := range settings {
		from := cmp.Or(setting.String(), "default")
		if setting.GardenerField != "" {
			from += " (Gardener's " + setting.GardenerField + ")"
		}
		value := diag.Truncate(diag.OneLine(setting.Text()), width)
		fmt.Fprintf(table, "%s\t%s\t%s\n", diag.OneLine(setting.Field), value, diag.OneLine(from))
	}
	return table.Flush()
}
