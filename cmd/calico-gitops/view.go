package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
)

// viewFlags are shared by the commands that show one row for each running cluster.
type viewFlags struct {
	revision, output string
	watch            bool
	interval         time.Duration
}

func (f *viewFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.revision, "revision", "", "also ask of each cluster whether it has applied this commit")
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "keep showing changes until interrupted")
	cmd.Flags().DurationVar(&f.interval, "interval", 10*time.Second, "the time between two looks at a fleet, with --watch")
	outputVar(cmd, &f.output, "json")
}

type rowReader func(context.Context) ([]fleet.Row, error)

func (f *viewFlags) show(cmd *cobra.Command, read rowReader) error {
	if f.interval < time.Second {
		return fmt.Errorf("--interval: %s is too short; give 1s or more", f.interval)
	}
	ctx, warn := cmd.Context(), dedupPrinter(cmd.ErrOrStderr())
	for shown := ""; ; {
		view, err := f.readView(ctx, read)
		switch {
		case f.watch && ctx.Err() != nil:
			return nil
		case err != nil && shown == "":
			return err
		case err != nil:
			warn(err.Error() + "; still trying")
		default:
			// The next outage is news, even if its error is the same.
			warn("")
			if shown, err = f.print(cmd, view, shown); err != nil {
				return err
			}
		}
		switch {
		case !f.watch && view.IsReady():
			return nil
		case !f.watch:
			return exitCode(2)
		}
		select {
		case <-ctx.Done():
		case <-time.After(f.interval):
		}
	}
}

// readView finds the revision anew each time, since the user may fetch meanwhile.
func (f *viewFlags) readView(ctx context.Context, read rowReader) (view fleet.View, err error) {
	var revision *fleet.Revision
	if f.revision != "" {
		if revision, err = fleet.FindRevision(f.revision); err != nil {
			return view, err
		}
		defer revision.Close()
	}
	rows, err := read(ctx)
	return fleet.NewView(rows, revision), err
}

// print redraws a terminal, and appends to anything else a view that differs from the one before by more than time.
func (f *viewFlags) print(cmd *cobra.Command, view fleet.View, shown string) (string, error) {
	out := cmd.OutOrStdout()
	var timeless strings.Builder
	_ = view.Write(&timeless, time.Time{}) // into memory
	switch redraws := f.watch && f.output == "text" && isTerminal(out); {
	case redraws:
		fmt.Fprint(out, clearScreen)
	case timeless.String() == shown:
		return shown, nil
	case f.output == "json":
		return timeless.String(), writeJSON(out, view)
	case shown != "":
		fmt.Fprintln(out, "\n---", time.Now().Format(time.TimeOnly))
	}
	return timeless.String(), view.Write(out, time.Now())
}
