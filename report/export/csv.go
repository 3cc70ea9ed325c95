package export

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// renderCSV writes a row for each port, and one for each finding that names no host.
func renderCSV(rec *record.Record) (string, error) {
	rows := [][]string{{
		"run", "run_status", "host", "host_status", "port", "result", "state", "rate_gbps", "send_gbps", "receive_gbps", "latency_us",
		"firmware", "psid", "guid", "pci_address", "switch", "switch_port", "codes", "summary", "fix",
	}}
	listed := portRows(rec)
	for _, finding := range lists.Filter(unplacedFindings(rec), report.IsGrave) {
		row := portRow{result: record.Result(finding.Severity), findings: []record.Finding{finding}}
		row.cabledTo.Switch = report.SwitchPorts(finding)
		listed = append(listed, row)
	}
	for _, row := range listed {
		of := func(field func(record.Finding) string) []string { return lists.Map(row.findings, field) }
		summary := slices.Concat(of(annotatedSummary), row.reasons)
		if len(row.reasons) == 0 && row.host.Error != "" {
			summary = append(summary, row.host.Error)
		}
		rows = append(rows, []string{
			rec.Run.ID, string(rec.Run.Status), row.host.Name, string(row.host.Status), row.ID, string(row.result), row.State,
			csvNumber(row.RateGbps), csvNumber(row.SendGbps), csvNumber(row.ReceiveGbps), csvNumber(row.LatencyUs),
			row.Firmware, row.PSID, row.GUID, row.PCIAddress, row.cabledTo.Switch, row.cabledTo.SwitchPort,
			strings.Join(of(func(f record.Finding) string { return string(f.Code) }), " "),
			strings.Join(summary, " | "),
			strings.Join(slices.Compact(of(func(f record.Finding) string { return f.Fix })), " | "),
		})
	}
	return csvText(rows)
}

func csvText(rows [][]string) (string, error) {
	var out strings.Builder
	err := csv.NewWriter(&out).WriteAll(lists.Map(rows, func(row []string) []string { return lists.Map(row, csvCell) }))
	return out.String(), err
}

func annotatedSummary(f record.Finding) string {
	if text := ageAndAcknowledgement(f); text != "" {
		return f.Summary + " (" + text + ")"
	}
	return cmp.Or(f.Summary, string(f.Code))
}

func csvNumber(number *float64) string {
	if number == nil {
		return ""
	}
	return strconv.FormatFloat(*number, 'f', -1, 64)
}

// formulaStart also finds one after a semicolon, where a spreadsheet set up for
// most of Europe begins a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)

func csvCell(text string) string {
	text = report.OneLine(text)
	// Most cells start with a letter or a digit, and need no search.
	if first, _ := utf8.DecodeRuneInString(text); text == "" || (unicode.IsLetter(first) || unicode.IsDigit(first)) && !strings.Contains(text, ";") {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
