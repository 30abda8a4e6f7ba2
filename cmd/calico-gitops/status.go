package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/statusview"
)

func newStatusCommand() *cobra.Command {
	var (
		flags   operateFlags
		view    viewFlags
		all     bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, what is held, what drifted and what happened",
		Long: `Shows what runs, what is held, what drifted and what happened. With -o json it prints the whole NetworkSync.

With --all-contexts it shows one row for each context of the kubeconfig. The exit code
is then 0 if all are ready, 2 if some are not or cannot be reached, and 1 on failure.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all {
				return showAllContexts(cmd, flags, &view, timeout)
			}
			if err := refuseWithout(cmd, "all-contexts", "revision", "interval", "timeout"); err != nil {
				return err
			}
			return showStatus(cmd, flags, view.watch, view.output)
		},
	}
	flags.register(cmd)
	view.register(cmd)
	cmd.Flags().BoolVar(&all, "all-contexts", false, "show one row for each context of the kubeconfig")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "the longest that --all-contexts waits for one cluster")
	cmd.MarkFlagsMutuallyExclusive("all-contexts", "context")
	return cmd
}

func showStatus(cmd *cobra.Command, flags operateFlags, watch bool, output string) error {
	cluster, err := flags.connect()
	if err != nil {
		return err
	}
	printer := statusPrinter{
		out: cmd.OutOrStdout(), warn: dedupPrinter(cmd.ErrOrStderr()), json: output == "json",
		redraw: watch && output == "text" && isTerminal(cmd.OutOrStdout()),
	}
	var printErr error
	err = cluster.Follow(cmd.Context(), func(sync *v1alpha1.NetworkSync) bool {
		printErr = printer.print(statusview.WithoutCredentials(sync), cluster.LeaderWarning(cmd.Context()))
		return !watch || printErr != nil
	}, printer.reportError)
	if watch && errors.Is(err, context.Canceled) {
		return nil
	}
	return errors.Join(err, printErr)
}

// statusPrinter redraws a terminal, and appends each change to anything else.
type statusPrinter struct {
	out          io.Writer
	warn         func(string)
	json, redraw bool
	// shown is the screen when redrawing, and otherwise the resource version.
	shown string
}

func (p *statusPrinter) print(sync *v1alpha1.NetworkSync, warning string) error {
	if p.redraw {
		return p.draw(statusview.Screen(sync, time.Now()), warning)
	}
	p.warn(warning)
	previous := p.shown
	if p.shown = sync.ResourceVersion; p.shown == previous {
		return nil
	}
	if p.json {
		return writeJSON(p.out, sync)
	}
	if previous != "" {
		fmt.Fprintln(p.out, "\n---", time.Now().Format(time.TimeOnly))
	}
	_, err := fmt.Fprint(p.out, statusview.Screen(sync, time.Now()))
	return err
}

func (p *statusPrinter) draw(screen, warning string) error {
	if warning != "" {
		screen = warning + "\n\n" + screen
	}
	if screen == p.shown {
		return nil
	}
	p.shown = screen
	p.warn("")
	_, err := fmt.Fprint(p.out, clearScreen, screen)
	return err
}

func (p *statusPrinter) reportError(err error) {
	p.warn(err.Error() + "; still trying")
	if p.redraw {
		p.shown = ""
	}
}
