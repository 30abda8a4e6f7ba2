package main

import "github.com/spf13/cobra"

func newResumeCommand() *cobra.Command {
	return suspendSwitch(&cobra.Command{
		Use:   "resume",
		Short: "Let a suspended controller apply commits and repair drift again",
	}, false, "Resumed. Follow it with `calico-gitops status --watch`.", "Not suspended.")
}
