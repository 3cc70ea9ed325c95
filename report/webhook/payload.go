package webhook

import (
	"encoding/json"
	"fmt"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// jsonPayload is a webhook's plain form. Its fields are promised like those of report.json.
type jsonPayload struct {
	Schema  int           `json:"schema"`
	Text    string        `json:"text"`
	Run     record.Run    `json:"run"`
	Counts  record.Counts `json:"counts"`
	Changed bool          `json:"changed"`
	// Each list is cut to its first mostListed entries.
	Findings    record.List[record.Finding]    `json:"findings"`
	Mended      record.List[record.Finding]    `json:"mended"`
	Changes     record.List[record.Change]     `json:"changes"`
	Slurm       record.List[record.NodeAction] `json:"slurm"`
	Unproved    record.List[unprovedLinks]     `json:"links_not_proved"`
	Failed      string                         `json:"failed_hosts"`
	Unreachable string                         `json:"unreachable_hosts"`
	Report      string                         `json:"report"`
	ReportURL   string                         `json:"report_url"`
	// These are the folder's.
	ClusterStatus record.Verdict                  `json:"cluster_status,omitempty"`
	OpenFaults    record.List[record.OpenFinding] `json:"open_faults"`
}

// unprovedLinks counts the cables that one reason kept from being proved.
type unprovedLinks struct {
	Reason string `json:"reason"`
	Links  int    `json:"links"`
}

const mostListed = 100

// verdictLine is the run's, with what else is open.
func (o Outcome) verdictLine() string {
	line := report.VerdictLine(o.Record)
	if others := report.OtherFaults(o.Status, o.Record); len(others) > 0 {
		line += "; other runs left " + report.OpenFaults(others)
	}
	return line
}

func jsonBody(o Outcome) ([]byte, error) {
	rec := o.Record
	n := jsonPayload{
		Schema: record.Schema, Text: report.OneLine(o.verdictLine()), Run: rec.Run, Counts: rec.Counts, Changed: hasChanged(rec),
		Failed:      hostlist.Fold(report.HostsWith(rec, record.HostFailed)),
		Unreachable: hostlist.Fold(rec.Unreachable()),
		Report:      o.HTMLPath,
		ReportURL:   o.link,
	}
	if o.Status != nil {
		n.ClusterStatus = o.Status.Verdict()
		n.OpenFaults, _ = report.Head(o.Status.Faults, mostListed)
	}
	n.Findings, _ = report.Head(rec.Findings, mostListed)
	n.Unproved, _ = report.Head(lists.Map(report.FoldUnproved(rec), func(u report.UnprovedLinks) unprovedLinks { return unprovedLinks{u.Reason, len(u.Cables)} }), mostListed)
	n.Slurm, _ = report.Head(rec.Slurm, mostListed)
	if c := rec.Comparison; c != nil {
		n.Mended, _ = report.Head(c.Mended, mostListed)
		n.Changes, _ = report.Head(c.Changes, mostListed)
	}
	return json.Marshal(n)
}

// Slack reads <…> as a link or a mention, even with its markup off.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackBody(o Outcome) ([]byte, error) {
	const mostLines, longestLine = 10, 300
	lines := []string{"rdmarun " + o.verdictLine()}
	for _, section := range slackSections(o) {
		for _, line := range report.AndMore(section, mostLines, "in the report") {
			lines = append(lines, "• "+line)
		}
	}
	for i, line := range lines {
		shown, left := report.Head([]rune(report.OneLine(line)), longestLine)
		if lines[i] = slackEscaper.Replace(string(shown)); left > 0 {
			lines[i] += "…"
		}
	}
	if o.link != "" {
		lines = append(lines, "Report: "+slackEscaper.Replace(o.link))
	}
	return json.Marshal(struct {
		Text   string `json:"text"`
		Markup bool   `json:"mrkdwn"`
		Unfurl bool   `json:"unfurl_links"`
	}{Text: strings.Join(lines, "\n")})
}

// culpritAndPlace writes "node03/mlx5_0/1 (leaf1 port 3)". It names few places, to leave the line room for the problem.
func culpritAndPlace(f record.Finding) string {
	const mostPlaces = 4
	if !f.NamesHosts() || len(f.SwitchPorts) == 0 {
		return report.CulpritText(f)
	}
	return report.CulpritText(f) + " (" + strings.Join(report.AndMore(lists.Map(f.SwitchPorts, record.Attachment.Place), mostPlaces, ""), ", ") + ")"
}

// slackSections returns the lines that a chat message has, the most pressing first.
func slackSections(outcome Outcome) [][]string {
	rec := outcome.Record
	grave := lists.Filter(rec.Findings, report.IsGrave)
	fresh := lists.Filter(grave, func(f record.Finding) bool { return f.New })
	known := lists.Filter(grave, func(f record.Finding) bool { return !f.New })
	labelled := func(label string, findings []record.Finding) []string {
		return lists.Map(report.FoldFindings(findings), func(f record.Finding) string {
			return fmt.Sprintf("%s%s %s: %s: %s", label, f.Severity, string(f.Code), culpritAndPlace(f), f.Statement())
		})
	}
	var stopped []string
	if rec.Run.Error != "" {
		stopped = []string{rec.Run.Error}
	}
	sections := [][]string{
		stopped, labelled("new ", fresh), labelled("", known), labelled("still open: ", report.Findings(report.OtherFaults(outcome.Status, rec))),
		lists.Map(report.TroubledHosts(rec), func(o report.ResultGroup) string {
			return fmt.Sprintf("%s: %s: %s", o.Status, hostlist.Fold(o.Hosts), o.Message)
		}),
		lists.Map(report.FoldNodeActions(rec.Slurm), report.Remark.Line),
	}
	if rec.Counts.Measured > 0 {
		sections = append(sections, lists.Map(report.FoldUnproved(rec), report.UnprovedLinks.Line))
	}
	if c := rec.Comparison; c != nil {
		sections = append(sections,
			lists.Map(report.FoldFindings(c.Mended), func(f record.Finding) string { return "fixed " + string(f.Code) + ": " + report.CulpritText(f) }),
			lists.Map(report.FoldChanges(c.Changes, report.ChangedFromTo), report.Remark.Line))
	}
	if rec.Recheck != nil {
		sections = append(sections, lists.Map(report.FoldRemarks(lists.Map(rec.Recheck.Ports, func(p record.RecheckedPort) report.Remark {
			return report.Remark{Names: []string{p.Name()}, Text: p.Outcome.Words()}
		})), report.Remark.Line), lists.Map(report.LinkRows(rec.Recheck), func(row report.LinkRow) string { return row.Name + ": " + row.Outcome.Words() }))
	}
	return sections
}
