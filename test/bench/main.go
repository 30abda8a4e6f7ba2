// Command bench measures calico-gitops, and Flux and Argo CD beside it, on a local control
// plane. It prints Markdown tables; docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	controllerRows = []string{"install", "pool", "unchanged", "edit", "memory"}
	allRows        = slices.Concat(controllerRows, []string{"render", "plan", "rule", "shared", "large", "policies", "kustomize", "relabel"})
	allGrowth      = []string{"nodes", "policies", "clusters", "history", "polling"}
)

type options struct {
	rows, growth []string
	rounds       int
	samples      int
	idle         time.Duration
	// size is the number of nodes, policies and clusters that growth ends at.
	size int
	// released is the binary of an earlier release, if there is one to compare with.
	released string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	o, err := parseFlags(os.Args[1:])
	if err == nil {
		err = run(ctx, o)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rows := flags.String("rows", "", "all, or some of "+strings.Join(allRows, ",")+" (default: all, unless -growth is given)")
	growth := flags.String("growth", "", "all, or some of "+strings.Join(allGrowth, ","))
	flags.IntVar(&o.rounds, "rounds", 4, "turns that each side gets, each on an emptied cluster")
	flags.IntVar(&o.samples, "samples", 5, "times that each piece of work is repeated in a turn")
	flags.DurationVar(&o.idle, "idle", 8*time.Second, "time without work before memory is read")
	flags.IntVar(&o.size, "size", 1000, "nodes, policies and clusters at the larger size; the smaller is a tenth")
	flags.StringVar(&o.released, "released", "", "the absolute path of an earlier release's binary, which the row shared compares with")
	_ = flags.Parse(args) // exits on an error
	if *rows == "" && *growth == "" {
		*rows = "all"
	}
	var rowsErr, growthErr, otherErr error
	o.rows, rowsErr = choose("-rows", *rows, allRows)
	o.growth, growthErr = choose("-growth", *growth, allGrowth)
	switch {
	case flags.NArg() > 0:
		otherErr = fmt.Errorf("%q is not a flag; see -help", flags.Arg(0))
	case o.rounds < 1 || o.samples < 1 || o.size < 20 || o.size > maxSize:
		otherErr = fmt.Errorf("-rounds and -samples must be at least 1, and -size from 20 to %d", maxSize)
	}
	return o, errors.Join(rowsErr, growthErr, otherErr)
}

func choose(flagName, list string, known []string) ([]string, error) {
	if list == "all" {
		return known, nil
	}
	chosen := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: %q is unknown; use all, or some of %s", flagName, name, strings.Join(known, ","))
		}
	}
	return chosen, nil
}

func (o options) wants(row string) bool { return slices.Contains(o.rows, row) }

func run(ctx context.Context, o options) error {
	if runtime.GOOS != "linux" {
		return errors.New("memory and CPU time are read from /proc; run it on Linux")
	}
	r, err := newRig(o)
	if err != nil {
		return err
	}
	defer r.close()
	r.print(r.describe())
	if len(o.rows) > 0 {
		if err := r.compare(ctx); err != nil {
			return err
		}
	}
	for _, name := range o.growth {
		if err := r.grow(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	r.print(fmt.Sprintf("Took %s. Load average at the end: %s.\n", time.Since(r.started).Round(time.Second), loadAverage()))
	return nil
}
