package report

import (
	"strings"

	"rdmarun/internal/text/printable"
)

// oneLine is printable.Text for a name or a phrase, which must not start a line of its own.
func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(printable.Text(text), "\n", `\n`), "\t", " ")
}

// linesOf returns the printable lines of a text, without blank ones at its end.
func linesOf(text string) []string {
	text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(printable.Text(text), "\n")
}
