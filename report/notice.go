package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// notice is a webhook's plain form. Its fields are promised like those of report.json.
type notice struct {
	Schema  int           `json:"schema"`
	Text    string        `json:"text"`
	Run     record.Run    `json:"run"`
	Counts  record.Counts `json:"counts"`
	Changed bool          `json:"changed"`
	// Each list is cut to its first mostNoticed entries.
	Findings    record.List[record.Finding]    `json:"findings"`
	Mended      record.List[record.Finding]    `json:"mended"`
	Changes     record.List[record.Change]     `json:"changes"`
	Slurm       record.List[record.NodeAction] `json:"slurm"`
	Failed      string                         `json:"failed_hosts"`
	Unreachable string                         `json:"unreachable_hosts"`
	Report      string                         `json:"report"`
}

const mostNoticed = 100

func plainNotice(rec *record.Record, htmlPath string) ([]byte, error) {
	n := notice{
		Schema: record.Schema, Text: oneLine(verdictLine(rec)), Run: rec.Run, Counts: rec.Counts, Changed: hasChanged(rec),
		Failed:      hostlist.Fold(hostsWith(rec, record.HostFailed)),
		Unreachable: hostlist.Fold(hostsWith(rec, record.HostUnreachable)),
		Report:      htmlPath,
	}
	n.Findings, _ = head(rec.Findings, mostNoticed)
	n.Slurm, _ = head(rec.Slurm, mostNoticed)
	if c := rec.Comparison; c != nil {
		n.Mended, _ = head(c.Mended, mostNoticed)
		n.Changes, _ = head(c.Changes, mostNoticed)
	}
	return json.Marshal(n)
}

// Slack reads <…> as a link or a mention, even with its markup off.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackNotice(rec *record.Record, htmlPath string) ([]byte, error) {
	const mostLines, longestLine = 10, 300
	lines := []string{"rdmarun " + verdictLine(rec)}
	for _, section := range noticeSections(rec) {
		shown, left := head(section, mostLines)
		for _, line := range shown {
			lines = append(lines, "• "+line)
		}
		if left > 0 {
			lines = append(lines, "• and "+thousands(left)+" more in the report")
		}
	}
	if htmlPath != "" {
		lines = append(lines, "Report: "+htmlPath)
	}
	for i, line := range lines {
		shown, left := head([]rune(oneLine(line)), longestLine)
		if lines[i] = slackEscaper.Replace(string(shown)); left > 0 {
			lines[i] += "…"
		}
	}
	return json.Marshal(struct {
		Text   string `json:"text"`
		Markup bool   `json:"mrkdwn"`
		Unfurl bool   `json:"unfurl_links"`
	}{Text: strings.Join(lines, "\n")})
}

// noticeSections returns the lines that a chat message has, the most pressing first.
func noticeSections(rec *record.Record) [][]string {
	grave := lists.Filter(rec.Findings, isGrave)
	fresh := lists.Filter(grave, func(f record.Finding) bool { return f.New })
	known := lists.Filter(grave, func(f record.Finding) bool { return !f.New })
	labelled := func(label string, findings []record.Finding) []string {
		return lists.Map(foldFindings(findings), func(f record.Finding) string {
			return fmt.Sprintf("%s%s %s: %s: %s", label, f.Severity, f.Code, culpritText(f), f.Summary)
		})
	}
	var stopped []string
	if rec.Run.Error != "" {
		stopped = []string{rec.Run.Error}
	}
	sections := [][]string{
		stopped, labelled("new ", fresh), labelled("", known),
		lists.Map(troubledHosts(rec), func(o outcome) string { return fmt.Sprintf("%s: %s: %s", o.Status, hostlist.Fold(o.Hosts), o.Message) }),
		lists.Map(foldNodeActions(rec.Slurm), remark.line),
	}
	if c := rec.Comparison; c != nil {
		sections = append(sections,
			lists.Map(foldFindings(c.Mended), func(f record.Finding) string { return "mended " + f.Code + ": " + culpritText(f) }),
			lists.Map(foldChanges(c.Changes), remark.line))
	}
	if rec.Recheck != nil {
		sections = append(sections, lists.Map(foldRemarks(lists.Map(rec.Recheck.Ports, func(p record.RecheckedPort) remark {
			return remark{[]string{recheckedName(p)}, outcomeWords(p.Outcome)}
		})), remark.line))
	}
	return sections
}
