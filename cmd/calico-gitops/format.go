package main

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// textOrJSON is the value of an --output flag.
type textOrJSON string

func (f *textOrJSON) register(cmd *cobra.Command) {
	*f = "text"
	cmd.Flags().VarP(f, "output", "o", "text or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *textOrJSON) String() string { return string(*f) }
func (f *textOrJSON) Type() string   { return "format" }

func (f *textOrJSON) Set(format string) error {
	if format != "text" && format != "json" {
		return errors.New("use text or json")
	}
	*f = textOrJSON(format)
	return nil
}

// write prints document as JSON, or else calls text.
func (f *textOrJSON) write(w io.Writer, document any, text func() error) error {
	if *f == "text" {
		return text()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
