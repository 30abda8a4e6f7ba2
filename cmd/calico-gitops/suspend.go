package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const unconfirmed = "warning: no controller has confirmed that it has stopped writing; check with `calico-gitops status`"

func newSuspendCommand() *cobra.Command {
	var (
		flags    operateFlags
		object   string
		duration time.Duration
	)
	cmd := &cobra.Command{
		Use:     "suspend",
		Short:   "Stop the controller from writing; drift is still reported",
		Example: "  calico-gitops suspend --object FelixConfiguration/default --for 30m",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch oneObject := cmd.Flags().Changed("object"); {
			case cmd.Flags().Changed("for") && !oneObject:
				return errors.New("--for: only an --object is suspended for a limited time; name one")
			case oneObject && object == "":
				return errors.New("--object: empty; write Kind/name or Kind/namespace/name")
			case duration < time.Second:
				return fmt.Errorf("--for: %s is too short; give a time such as 30m", duration)
			}
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			if object != "" {
				return exempt(cmd, cluster, object, time.Now().Add(duration))
			}
			changed, err := cluster.SetSuspend(cmd.Context(), true)
			if err != nil {
				return err
			}
			if !cluster.AwaitSuspended(cmd.Context()) {
				fmt.Fprintln(cmd.ErrOrStderr(), unconfirmed)
			}
			return printOutcome(cmd, changed, "Suspended. Commits wait and edits by hand stay, until `calico-gitops resume`.", "Already suspended.")
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&object, "object", "", "only stop repairing this one, as Kind/name or Kind/namespace/name")
	cmd.Flags().DurationVar(&duration, "for", time.Hour, "how long --object is left alone")
	return cmd
}

func exempt(cmd *cobra.Command, cluster *operate.Cluster, object string, until time.Time) error {
	if _, err := cluster.SetExemption(cmd.Context(), object, until); err != nil {
		return err
	}
	switch answered, exempt := cluster.AwaitExemption(cmd.Context(), object); {
	case !answered:
		fmt.Fprintln(cmd.ErrOrStderr(), unconfirmed)
	case !exempt:
		_, err := cluster.SetExemption(cmd.Context(), object, time.Time{})
		return errors.Join(fmt.Errorf("--object: %s is none of the objects in force; write it like DaemonSet/kube-system/calico-node", diag.Quote(object)), err)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Edits by hand to %s stay until %s, or until a commit changes it.\n",
		diag.OneLine(object), until.UTC().Format(time.RFC3339))
	return err
}
