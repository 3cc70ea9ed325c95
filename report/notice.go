package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"rdmarun/internal/hostlist"
	"rdmarun/internal/record"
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

func verdictLine(rec *record.Record) string { return verdictWord(rec) + ": " + headline(rec) }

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
	grave := filtered(rec.Findings, isGrave)
	fresh := filtered(grave, func(f record.Finding) bool { return f.New })
	known := filtered(grave, func(f record.Finding) bool { return !f.New })
	labelled := func(label string, findings []record.Finding) []string {
		return mapped(foldFindings(findings), func(f record.Finding) string {
			return fmt.Sprintf("%s%s %s: %s: %s", label, f.Severity, f.Code, culpritText(f), f.Summary)
		})
	}
	var stopped []string
	if rec.Run.Error != "" {
		stopped = []string{rec.Run.Error}
	}
	sections := [][]string{
		stopped, labelled("new ", fresh), labelled("", known),
		mapped(troubledHosts(rec), func(o outcome) string { return fmt.Sprintf("%s: %s: %s", o.Status, hostlist.Fold(o.Hosts), o.Message) }),
		mapped(foldNodeActions(rec.Slurm), remark.line),
	}
	if c := rec.Comparison; c != nil {
		sections = append(sections,
			mapped(foldFindings(c.Mended), func(f record.Finding) string { return "mended " + f.Code + ": " + culpritText(f) }),
			mapped(foldChanges(c.Changes), remark.line))
	}
	if rec.Recheck != nil {
		sections = append(sections, mapped(foldRemarks(mapped(rec.Recheck.Ports, func(p record.RecheckedPort) remark {
			return remark{[]string{cmp.Or(p.Port, p.Host)}, outcomeWords(p.Outcome)}
		})), remark.line))
	}
	return sections
}

func (r remark) line() string { return hostlist.Fold(r.Names) + ": " + r.Text }

func culpritText(f record.Finding) string {
	return cmp.Or(hostlist.Fold(culprits(f)), switchPorts(f), "no culprit named")
}

func foldNodeActions(actions []record.NodeAction) []remark {
	return foldRemarks(mapped(actions, func(a record.NodeAction) remark {
		if a.Done {
			return remark{[]string{a.Host}, strings.TrimSuffix(a.Action, "e") + "ed in Slurm"}
		}
		return remark{[]string{a.Host}, "no " + a.Action + " in Slurm: " + a.Reason}
	}))
}

func foldChanges(changes []record.Change) []remark {
	return foldRemarks(mapped(changes, func(c record.Change) remark {
		text := fmt.Sprintf("%s changed from %s to %s", c.What, c.Before, c.After)
		if c.Before == "" {
			text = c.What + " came"
		} else if c.After == "" {
			text = c.What + " went"
		}
		return remark{[]string{cmp.Or(c.Port, c.Host)}, text}
	}))
}
