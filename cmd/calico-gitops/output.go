package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func writeJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// isTerminal reports whether w can be redrawn and coloured.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// dedupPrinter returns a function that prints a line unless it is empty or repeats the one before.
func dedupPrinter(w io.Writer) func(string) {
	var last string
	return func(line string) {
		if line != last && line != "" {
			fmt.Fprintln(w, line)
		}
		last = line
	}
}

const clearScreen = "\x1b[H\x1b[2J"

// printOutcome says whether a command had anything to do.
func printOutcome(cmd *cobra.Command, changed bool, changedText, unchangedText string) error {
	text := unchangedText
	if changed {
		text = changedText
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}
