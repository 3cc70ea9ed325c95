package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

func writeForm(w io.Writer, rec *record.Record, format string) error {
	forms := []struct {
		name   string
		render func(*record.Record) (string, error)
	}{
		{"html", renderPage}, {"junit", renderJUnit}, {"csv", renderCSV},
		{"prom", renderMetrics}, {"md", renderMarkdown}, {"json", renderJSON},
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

func renderJSON(rec *record.Record) (string, error) { return indentedJSON(rec) }

func indentedJSON[Data any](data Data) (string, error) {
	text, err := json.MarshalIndent(data, "", "  ")
	return string(text) + "\n", err
}
