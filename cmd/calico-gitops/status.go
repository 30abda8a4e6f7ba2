package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/redact"
	"github.com/calico-gitops/calico-gitops/internal/statusview"
)

func init() { commands = append(commands, newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var (
		flags  operateFlags
		watch  bool
		output string
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, what is held, what drifted and what happened",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "text" && output != "json" {
				return fmt.Errorf("--output: unknown format %q; use text or json", output)
			}
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			printer := statusPrinter{
				out: cmd.OutOrStdout(), warn: newsPrinter(cmd.ErrOrStderr()), json: output == "json",
				redraw: watch && output == "text" && term.IsTerminal(int(os.Stdout.Fd())),
			}
			var printErr error
			err = cluster.Follow(cmd.Context(), func(sync *v1alpha1.NetworkSync) bool {
				printErr = printer.print(withoutCredentials(sync), cluster.LeaderWarning(cmd.Context()))
				return !watch || printErr != nil
			}, printer.outage)
			if watch && errors.Is(err, context.Canceled) {
				return nil
			}
			return errors.Join(err, printErr)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep showing changes until interrupted")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text, or json for the whole NetworkSync")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

const clearScreen = "\x1b[H\x1b[2J"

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
		encoder := json.NewEncoder(p.out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(sync)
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

func (p *statusPrinter) outage(err error) {
	p.warn(err.Error() + "; still trying")
	if p.redraw {
		p.shown = ""
	}
}

// withoutCredentials returns a copy that is fit to paste into a ticket.
func withoutCredentials(sync *v1alpha1.NetworkSync) *v1alpha1.NetworkSync {
	sync = sync.DeepCopy()
	sync.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NetworkSync"))
	sync.ManagedFields = nil
	// It repeats the URL.
	delete(sync.Annotations, corev1.LastAppliedConfigAnnotation)
	sync.Spec.Source.URL = redact.Text(sync.Spec.Source.URL)
	return sync
}
