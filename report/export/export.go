// Package export writes a run for other programs: CSV, JUnit, Prometheus and Markdown.
package export

import (
	"fmt"
	"io"
	"strings"

	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report"
	"rdmarun/report/page"
)

// Write writes one form of a run: html, junit, csv, prom, md or json.
func Write(w io.Writer, rec *record.Record, format string) error {
	forms := []struct {
		name   string
		render func(*record.Record) (string, error)
	}{
		{"html", page.Render}, {"junit", renderJUnit}, {"csv", renderCSV},
		{"prom", renderMetrics}, {"md", renderMarkdown}, {"json", report.JSON[*record.Record]},
	}
	var names []string
	for _, form := range forms {
		if names = append(names, form.name); form.name != format {
			continue
		}
		text, err := form.render(rec)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	return source.Problem{Message: fmt.Sprintf("there is no format %q", format), Hint: "the formats are " + strings.Join(names, ", ")}
}
