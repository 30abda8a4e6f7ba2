// Command calico-gitops runs Calico from Git, and reviews changes to it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
)

// exitCode ends the program with that code; the command has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	err := withClusterAdvice(newRootCommand().ExecuteContextC(ctx))
	switch err := err.(type) { //nolint:errorlint // What wraps one of these has more to say.
	case nil:
		return
	case exitCode:
		os.Exit(int(err))
	case diag.List, diag.Problem:
		printProblems(os.Stderr, nil, diag.From(err))
	default:
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "calico-gitops",
		Short:         "Run Calico from Git",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			// Commands return their errors, so what client-go logs beside them is noise. The two servers have their own log.
			if cmd.Flags().Lookup("log-level") == nil {
				klog.SetLogger(logr.Discard())
				log.SetLogger(logr.Discard())
			}
		},
	}
	// Help lists the commands in this order.
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Start a repository:", newInitCommand(), newImportCommand(), newVendorCRDsCommand(), newVendorChartCommand())
	group("Check and review it:",
		newValidateCommand(), newPlanCommand(), newPruneApprovalsCommand(), newReachCommand(),
		newRenderCommand(), newExplainCommand(), newFleetCommand())
	group("Run it in a cluster:",
		newInstallCommand(), newStatusCommand(), newSyncCommand(), newRollbackCommand(),
		newSuspendCommand(), newResumeCommand(), newControllerCommand(), newGardenerCommand())
	root.AddCommand(newVersionCommand())
	rejectUnknownArguments(root)
	return root
}
