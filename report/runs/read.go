package runs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"rdmarun/internal/memory"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report"
)

// Read opens a report.json of this release or an earlier one. path may also name the run's folder.
func Read(path string) (*record.Record, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, report.JSONFile)
	}
	data, err := source.ReadFile(path, source.LargestData)
	if err != nil {
		return nil, fmt.Errorf("cannot read the report %s: %w", path, errors.Unwrap(err))
	}
	// The record, and its lists while they grow.
	if err := memory.Check(3 * len(data)); err != nil {
		return nil, fmt.Errorf("cannot read the report %s: %w", path, err)
	}
	// Only a byte order mark is worth two more copies.
	if !bytes.HasPrefix(data, []byte("{")) {
		text, err := source.Decode(path, data)
		if err != nil {
			return nil, err
		}
		data = []byte(text)
	}
	rec, problem := decode(data)
	if problem != nil {
		problem.Message = path + ": " + problem.Message
		return nil, *problem
	}
	return rec, nil
}

func decode(data []byte) (*record.Record, *source.Problem) {
	var rec record.Record
	end, err := unmarshal(data, &rec)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case rec.Schema > record.Schema:
		return nil, &source.Problem{
			Message: fmt.Sprintf("the report has format %d, and this rdmarun reads up to format %d", rec.Schema, record.Schema),
			Hint:    "open it with the release that wrote it, or a later one",
		}
	case errors.Is(err, io.EOF):
		return nil, &source.Problem{Message: "the file is empty"}
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &source.Problem{Message: fmt.Sprintf("the report is truncated: it breaks off after %d bytes", len(data)), Hint: "copy it again from the run's folder"}
	case syntax != nil && syntax.Offset <= 1:
		return nil, &source.Problem{Message: "this is not JSON", Hint: "name a run's " + report.JSONFile}
	case syntax != nil:
		return nil, &source.Problem{Message: fmt.Sprintf("the report is damaged at line %d: %v", lineAt(data, syntax.Offset), err)}
	case rec.Schema < 1:
		return nil, &source.Problem{Message: `this is not an rdmarun report: it has no "schema"`, Hint: "name a run's " + report.JSONFile}
	case mismatch != nil:
		return nil, &source.Problem{Message: fmt.Sprintf("the report is damaged: %s cannot be a JSON %s", mismatch.Field, mismatch.Value)}
	case err != nil:
		return nil, &source.Problem{Message: "the report is damaged: " + err.Error()}
	case len(bytes.TrimSpace(data[end:])) > 0:
		return nil, &source.Problem{Message: fmt.Sprintf("the report is damaged: more text follows its end at line %d", lineAt(data, end))}
	}
	// A list that is missing would read as a run that found nothing.
	for _, list := range []struct {
		name    string
		missing bool
	}{{"hosts", rec.Hosts == nil}, {"tests", rec.Tests == nil}, {"findings", rec.Findings == nil}, {"untested", rec.Untested == nil}} {
		if list.missing {
			return nil, &source.Problem{Message: fmt.Sprintf("the report is damaged: it has no list of %s", list.name)}
		}
	}
	if what := contradiction(&rec); what != "" {
		return nil, &source.Problem{Message: "the report is damaged: " + what}
	}
	rec.Upgrade()
	return &rec, nil
}

// unmarshal also returns where the report ends. A Decoder copies the text, but tells better what is wrong with it.
func unmarshal(data []byte, rec *record.Record) (end int64, err error) {
	err = json.Unmarshal(data, rec)
	if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed {
		return int64(len(data)), err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	err = decoder.Decode(rec)
	return decoder.InputOffset(), err
}

// contradiction finds the edits after which a fault would read as none.
func contradiction(rec *record.Record) string {
	if !slices.Contains(report.Verdicts, rec.Run.Status) {
		return fmt.Sprintf("run.status is %q", rec.Run.Status)
	}
	for i, finding := range rec.Findings {
		switch {
		case finding.Severity.Rank() < 0:
			return fmt.Sprintf("findings[%d].severity is %q", i, finding.Severity)
		case rec.Run.Status.Passed() && finding.Severity == record.SeverityFail:
			return fmt.Sprintf("run.status is %q, but findings[%d] is a failure", rec.Run.Status, i)
		}
	}
	for i, test := range rec.Tests {
		if !slices.Contains([]record.TestStatus{record.TestPass, record.TestFail, record.TestError}, test.Status) {
			return fmt.Sprintf("tests[%d].status is %q", i, test.Status)
		}
	}
	return ""
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}
