// Package export writes a run for other programs: CSV, JUnit, Prometheus, Markdown and Slurm.
package export

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report"
	"rdmarun/report/page"
)

type form struct {
	name  string
	write func(io.Writer, *record.Record) error
}

// whole makes a form of a function that returns all its text.
func whole(name string, render func(*record.Record) (string, error)) form {
	return form{name, func(w io.Writer, rec *record.Record) error {
		text, err := render(rec)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}}
}

var forms = []form{
	whole("html", page.Render), whole("junit", renderJUnit), whole("csv", renderCSV), whole("links", renderLinks),
	whole("prom", renderMetrics), whole("md", renderMarkdown), {"json", report.WriteJSON},
	whole("assets", renderAssets), whole("plan", renderPlan), whole("slurm-topology", renderSlurmTopology),
}

// Formats lists the names that Write takes.
func Formats() string {
	return strings.Join(lists.Map(forms, func(f form) string { return f.name }), ", ")
}

// Write writes one form of a run.
func Write(w io.Writer, rec *record.Record, format string) error {
	i := slices.IndexFunc(forms, func(f form) bool { return f.name == format })
	if i < 0 {
		return source.Problem{Message: fmt.Sprintf("there is no format %q", format), Hint: "the formats are " + Formats()}
	}
	return forms[i].write(w, rec)
}
