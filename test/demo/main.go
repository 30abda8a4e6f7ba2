// Demo runs the real controller against a local control plane and Git server, and shows what it does.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	keep := flag.Bool("keep", false, "leave the cluster running afterwards, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, *keep)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, keep bool) error {
	d := &demo{out: out}
	defer d.close()
	for i, step := range steps {
		fmt.Fprintf(out, "\n=== %d of %d: %s\n\n", i+1, len(steps), step.title)
		if err := step.run(d, ctx); err != nil {
			return fmt.Errorf("%w%s", err, d.controllerLogTail())
		}
	}
	if !keep {
		fmt.Fprintln(out, "\nThat was all, and everything is removed again. To try it yourself: make demo KEEP=1")
		return nil
	}
	d.invite()
	<-ctx.Done()
	return nil
}
