package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// choice is the value of a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

// choiceVar adds such a flag. The first word is its default.
func choiceVar(cmd *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	*value = allowed[0]
	c := choice{value, allowed}
	cmd.Flags().VarP(c, name, shorthand, usage+": "+c.words())
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// outputVar adds --output, with text as the default.
func outputVar(cmd *cobra.Command, format *string, others ...string) {
	choiceVar(cmd, format, "output", "o", "the format", append([]string{"text"}, others...)...)
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.allowed, word) {
		return errors.New("use " + c.words())
	}
	*c.value = word
	return nil
}

func (c choice) words() string {
	last := len(c.allowed) - 1
	return strings.Join(c.allowed[:last], ", ") + " or " + c.allowed[last]
}

// waitFlags are --wait and its --timeout.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) register(cmd *cobra.Command, usage string, timeout time.Duration) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, usage)
	cmd.Flags().DurationVar(&f.timeout, "timeout", timeout, "the longest that --wait waits; 0 for no limit")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.timeout < 0 {
			return fmt.Errorf("--timeout: %s is negative; give a time such as 5m, or 0 for no limit", f.timeout)
		}
		return nil
	}
}

// limit returns a context that ends with the timeout, for that cause.
func (f *waitFlags) limit(ctx context.Context, cause error) (context.Context, context.CancelFunc) {
	if f.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, f.timeout, cause)
}

// refuseWithout fails if one of the flags is given, since they all need another.
func refuseWithout(cmd *cobra.Command, needed string, flags ...string) error {
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s has no effect without --%s; add it, or leave it out", flag, needed)
		}
	}
	return nil
}

func checkTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return fmt.Errorf("--timeout: %s is not above zero; give a time such as 30s", timeout)
	}
	return nil
}
