// Soak runs the controller under steady commits and drift, and fails unless its
// memory, goroutines, open files and work directory stay flat. See docs/faults.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const (
	commitInterval = 4 * time.Second
	driftInterval  = 2 * time.Second
	sampleInterval = time.Second
	minDuration    = time.Minute
)

func main() {
	flags := flag.NewFlagSet("soak", flag.ExitOnError)
	duration := flags.Duration("duration", 20*time.Minute, "how long to commit and drift")
	wholeCommits := flags.Bool("whole-commits", false, "have the Git server refuse partial clones")
	_ = flags.Parse(os.Args[1:]) // exits on error
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *duration, *wholeCommits)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, duration time.Duration, wholeCommits bool) error {
	if duration < minDuration {
		return fmt.Errorf("--duration: %s is too short to show a trend; give at least %s", duration, minDuration)
	}
	r := &rig{}
	if wholeCommits {
		r.offers = gitserver.ProtocolV2
	}
	defer r.close()
	if err := r.start(ctx); err != nil {
		return err
	}
	samples, err := r.load(ctx, duration)
	if err == nil {
		err = r.awaitConverged(ctx)
	}
	if err != nil {
		return errors.Join(err, r.logTail())
	}
	last := samples[len(samples)-1]
	fmt.Printf("\n%s: %d commits, %d hand edits, %.0f drifts found, %.0f s of CPU\n\n", duration, r.commits, r.edits, last.drifts, last.cpuSeconds)
	if last.drifts < float64(r.edits)/2 {
		return errors.New("the controller missed most of the hand edits, so the figures show nothing")
	}
	return judge(os.Stdout, samples)
}

// load commits, drifts and samples until the time is up.
func (r *rig) load(ctx context.Context, duration time.Duration) (samples []sample, err error) {
	start, end := time.Now(), time.After(duration)
	commits, drifts, sampling, progress := time.Tick(commitInterval), time.Tick(driftInterval), time.Tick(sampleInterval), time.Tick(duration/20)
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-r.controller.Done():
			err = errors.New("the controller has ended")
		case <-end:
			return samples, nil
		case <-commits:
			err = r.commit(r.commits)
		case <-drifts:
			err = r.drift(ctx)
		case <-sampling:
			var s sample
			s, err = r.sample(ctx)
			samples = append(samples, s)
		case <-progress:
			if len(samples) > 0 {
				fmt.Printf("%6s  %s\n", time.Since(start).Round(time.Second), samples[len(samples)-1])
			}
		}
	}
	return nil, err
}
