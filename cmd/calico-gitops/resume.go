package main

import (
	"time"

	"github.com/spf13/cobra"
)

func newResumeCommand() *cobra.Command {
	var (
		flags  operateFlags
		object string
	)
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Let a suspended controller apply commits and repair drift again",
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("object") {
				had, err := cluster.SetExemption(cmd.Context(), object, time.Time{})
				if err != nil {
					return err
				}
				return printOutcome(cmd, had, "It is repaired again.", "It was not exempt from repair.")
			}
			changed, err := cluster.SetSuspend(cmd.Context(), false)
			if err != nil {
				return err
			}
			return printOutcome(cmd, changed, "Resumed. Follow it with `calico-gitops status --watch`.", "Not suspended.")
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&object, "object", "", "only start repairing this one again")
	return cmd
}
