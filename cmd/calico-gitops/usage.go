package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// rejectUnknownArguments makes every unknown command, flag or argument an error that
// points at the help. Cobra alone answers some of them with help and exit code 0.
func rejectUnknownArguments(root *cobra.Command) {
	root.SetFlagErrorFunc(withHelpHint)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		found, rest, _ := root.Find(topic)
		return noSubcommand(found, rest)
	}
	checkArguments(root)
}

// checkArguments goes through cmd and all below it. One that declares no arguments takes none.
func checkArguments(cmd *cobra.Command) {
	check := cmd.Args
	switch {
	case cmd.HasSubCommands():
		check = noSubcommand
	case check == nil:
		check = noArguments
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	case cmd.Name() != "help" && cmd.Parent().Name() != "completion":
		check = withUsage(check)
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return withHelpHint(cmd, check(cmd, args)) }
	if !cmd.Runnable() {
		// Cobra checks the arguments only of a command that runs.
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		checkArguments(child)
	}
}

// withUsage replaces Cobra's count of the arguments with their names.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("wrong number of arguments; write %s %s", cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %s", diag.Quote(args[0]))
	}
	return nil
}

// noSubcommand refuses what is left once every known command's name is taken off.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	if meant := diag.Nearest(args[0], names); meant != "" {
		return fmt.Errorf("unknown command %s (did you mean %s?)", diag.Quote(args[0]), meant)
	}
	return fmt.Errorf("unknown command %s", diag.Quote(args[0]))
}

func withHelpHint(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}
