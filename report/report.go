// Package report holds what the forms of a run share: the wording of its verdict,
// the folding of equal results, its series and the way numbers are written.
package report

import "encoding/json"

// The files in a run's folder.
const (
	JSONFile = "report.json"
	HTMLFile = "report.html"
)

// JSON writes a record as report.json holds it, or other data in that manner.
func JSON[Data any](data Data) (string, error) {
	text, err := json.MarshalIndent(data, "", "  ")
	return string(text) + "\n", err
}
