// Package report gives what a run learnt its forms: the terminal, report.json,
// report.html, the exports and the webhook. It also keeps the folder of runs.
package report

import (
	"fmt"
	"io"

	"rdmarun/internal/rdma/compare"
	"rdmarun/internal/record"
)

// Report is all that one run learnt. It is opaque: programs read its JSON form.
// Copies refer to the same run. The zero value stands for none, and cannot be written.
type Report record.Sealed

func (r Report) record() *record.Record { return record.Sealed(r).Open() }

// Read opens a report.json of this release or an earlier one. path may also name the run's folder.
func Read(path string) (Report, error) {
	rec, err := readRecord(path)
	return Report(record.Seal(rec)), err
}

// Write writes one form of the report: html, junit, csv, prom, md or json.
func (r Report) Write(w io.Writer, format string) error { return writeForm(w, r.record(), format) }

// Diff writes what changed between two runs, in the format text or json. The
// result is that of the JSON form: regressed, incomplete, changed or unchanged.
func Diff(w io.Writer, before, after Report, format string) (result string, err error) {
	difference := compare.Diff(before.record(), after.record())
	var text string
	switch format {
	case "text":
		text = diffText(difference)
	case "json":
		text, err = indentedJSON(difference)
	default:
		err = fmt.Errorf("a difference's format is text or json, not %q", format)
	}
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return string(difference.Result), err
}
