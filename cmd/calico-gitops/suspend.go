package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newSuspendCommand() *cobra.Command {
	return suspendSwitch(&cobra.Command{
		Use:   "suspend",
		Short: "Stop the controller from writing; drift is still reported",
	}, true, "Suspended. Commits wait and edits by hand stay, until `calico-gitops resume`.", "Already suspended.")
}

// suspendSwitch makes cmd set spec.suspend.
func suspendSwitch(cmd *cobra.Command, suspend bool, changedText, unchangedText string) *cobra.Command {
	var flags operateFlags
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := flags.connect()
		if err != nil {
			return err
		}
		changed, err := cluster.SetSuspend(cmd.Context(), suspend)
		if err != nil {
			return err
		}
		if suspend && !cluster.AwaitSuspended(cmd.Context()) {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: no controller has confirmed that it has stopped writing; check with `calico-gitops status`")
		}
		text := unchangedText
		if changed {
			text = changedText
		}
		fmt.Fprintln(cmd.OutOrStdout(), text)
		return nil
	}
	return cmd
}
