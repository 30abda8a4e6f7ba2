package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// printProblems writes warnings and errors, one a line, without repeats. In
// GitHub Actions it also annotates their lines in the pull request; the runner
// reads those commands from standard error too, which keeps the output clean.
func printProblems(w io.Writer, warnings, errs diag.List) {
	annotate := os.Getenv("GITHUB_ACTIONS") == "true"
	for _, group := range []struct {
		level, prefix string
		problems      diag.List
	}{{"warning", "warning: ", warnings}, {"error", "", errs}} {
		for _, problem := range group.problems.Sorted() {
			line := group.prefix + problem.Error()
			if !annotate {
				fmt.Fprintln(w, line)
				continue
			}
			fmt.Fprintln(w, escapeWorkflowCommand(line))
			fmt.Fprintln(w, annotation(group.level, problem))
		}
	}
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func annotation(level string, problem diag.Problem) string {
	var place string
	if problem.File != "" {
		place = " file=" + escapeProperty.Replace(problem.File)
		if problem.Line > 0 {
			place += ",line=" + strconv.Itoa(problem.Line)
		}
	}
	problem.Position = diag.Position{}
	return "::" + level + place + "::" + escapeData.Replace(problem.Error())
}

// escapeWorkflowCommand keeps a file name or a value from being read as a command to the runner.
func escapeWorkflowCommand(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = "./" + line
	}
	return strings.ReplaceAll(line, "##[", "## [")
}
