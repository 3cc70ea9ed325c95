package export

import (
	"encoding/csv"
	"encoding/xml"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

func exported(rec *record.Record, format string) string {
	var out strings.Builder
	if err := Write(&out, rec, format); err != nil {
		panic(err)
	}
	return out.String()
}

func TestCSVGivesEachPortItsOwnResult(t *testing.T) {
	rows := reporttest.Must(csv.NewReader(strings.NewReader(exported(reporttest.EveryResult(), "csv"))).ReadAll())
	cell := func(row []string, column string) string { return row[slices.Index(rows[0], column)] }
	got := lists.Map(rows[1:], func(row []string) string {
		return strings.Join(strings.Fields(cell(row, "host")+" "+cell(row, "port")+" "+cell(row, "result")+" "+cell(row, "codes")), " ")
	})
	want := []string{
		"node01 node01/mlx5_0/1 warn firmware_mismatch", "node02 node02/mlx5_0/1 pass", "node02 node02/mlx5_9/1 fail device_missing",
		"node03 node03/mlx5_0/1 fail pcie_degraded", "node04 node04/mlx5_0/1 pass", "node05 node05/mlx5_0/1 pass", "node06 node06/mlx5_0/1 untested",
		"node07 node07/mlx5_0/1 pass", "node08 node08/mlx5_0/1 suspect", "spare1 untested", "fail inconclusive",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	if slow, idle := rows[4], rows[7]; cell(slow, "send_gbps") != "49.2" || cell(idle, "send_gbps") != "" || cell(idle, "summary") != "job 7 runs there" {
		t.Errorf("%q\n%q", slow, idle)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": "' =1", "\r=1": `\r=1`, "a\n=1": `a\n=1`,
		"a;=1": "a;'=1", `a;"=1`: `a;'"=1`, "x4; card-1 = slow": "x4; card-1 = slow",
	} {
		rec := reporttest.NewCluster(2, 1).Concluded()
		rec.Hosts[0].Ports[0].Firmware = text
		rows := reporttest.Must(csv.NewReader(strings.NewReader(exported(rec, "csv"))).ReadAll())
		if got := rows[1][slices.Index(rows[0], "firmware")]; got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func parsedJUnit(t *testing.T, rec *record.Record) (all junitReport) {
	t.Helper()
	if err := xml.Unmarshal([]byte(exported(rec, "junit")), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestJUnitNamesWhatFailedAndWhatWasLeftOut(t *testing.T) {
	all := parsedJUnit(t, reporttest.EveryResult())
	var got []string
	for _, suite := range all.Suites {
		for _, c := range suite.Cases {
			for kind, trouble := range map[string]*junitProblem{"failure": c.Failure, "error": c.Error, "skipped": c.Skipped} {
				if trouble != nil {
					got = append(got, kind+" "+c.Class+" "+c.Name)
				}
			}
		}
	}
	want := []string{
		"failure run verdict", "error spare1 tasks", "failure node02 mlx5_9/1", "failure node03 mlx5_0/1", "skipped node06 mlx5_0/1",
		"skipped node08 mlx5_0/1", "skipped spare1 ports", "failure fabric inconclusive: One test was slow.",
	}
	if diff := cmp.Diff(want, got); diff != "" || all.Failures != 4 || all.Errors != 1 || all.Tests != 21 {
		t.Errorf("%+v\n%s", all.junitTally, diff)
	}
}

func TestExportsAreGreenOnlyForARunThatPassed(t *testing.T) {
	for _, verdict := range report.Verdicts {
		rec := reporttest.NewCluster(2, 1).Concluded()
		rec.Run.Status = verdict
		well := verdict == record.VerdictPass || verdict == record.VerdictWarn
		if parsedJUnit(t, rec).Failures == 0 != well || strings.Contains(exported(rec, "prom"), "\nrdmarun_run_success 1\n") != well {
			t.Errorf("wrong for a run that is %s", verdict)
		}
	}
}

func TestMetricsAreInBaseUnitsAndLackWhatWasNotMeasured(t *testing.T) {
	text := exported(reporttest.EveryResult(), "prom")
	reporttest.WantAll(t, text,
		`rdmarun_port_bandwidth_bytes_per_second{host="node03",device="mlx5_0",port="1",direction="send"} 6150000000`+"\n",
		`rdmarun_port_result{host="node06",device="mlx5_0",port="1",result="untested"} 1`,
		`rdmarun_finding_active{host="node03",device="mlx5_0",port="1",code="pcie_degraded",severity="fail",acknowledged="false"} 1`,
		"rdmarun_run_finished_timestamp_seconds 1773453647\n", `rdmarun_findings{severity="fail"} 3`)
	reporttest.WantNone(t, text, `rdmarun_port_bandwidth_bytes_per_second{host="node06"`)
}

func renderedMarkdown(t *testing.T, rec *record.Record) string {
	t.Helper()
	var page strings.Builder
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
	if err := renderer.Convert([]byte(exported(rec, "md")), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestMarkdownListsTheWork(t *testing.T) {
	reporttest.WantAll(t, renderedMarkdown(t, reporttest.EveryResult()), "<h1>FAIL: 3 faults found", "<td>node03/mlx5_0/1</td>\n<td>PCI 0000:1a:00.0</td>", "Reseat the card", "<td>job 7 runs there</td>")
}

func TestHostileTextStaysTextInExports(t *testing.T) {
	rec := reporttest.HostileRecord()
	const marked = "a|b \\| *c* `d` ![e](f) &amp; @all www.example.org https://example.org/`|\\| #1"
	rec.Findings[0].Summary += marked
	for _, format := range []string{"junit", "csv", "prom", "md"} {
		reporttest.WantNone(t, exported(rec, format), "\x1b", "\r", "\u009b", "\u202e", "\xff", "\x00")
	}
	reporttest.WantAll(t, parsedJUnit(t, rec).Suites[1].Cases[0].Class, reporttest.HostileMarkup)

	page := renderedMarkdown(t, rec)
	allowed := strings.Fields("h1 h2 p table thead tbody tr th td code")
	for _, tag := range regexp.MustCompile(`</?(\w+)`).FindAllStringSubmatch(page, -1) {
		if !slices.Contains(allowed, tag[1]) {
			t.Errorf("the Markdown made a %s", tag[0])
		}
	}
	reporttest.WantAll(t, html.UnescapeString(page), reporttest.HostileMarkup, "a|b \\| *c* `d` ![e](f) &amp; <code>@all</code>", "<code>#1</code></td>")
}

func TestExportsFollowARechecksOutcomes(t *testing.T) {
	for outcome, want := range map[record.Outcome]record.Result{
		record.OutcomeFixed: record.ResultPass, record.OutcomeWarned: record.ResultWarn,
		record.OutcomeStillFailing: record.ResultFail, record.OutcomeNotMeasured: record.ResultUntested,
	} {
		rec := reporttest.NewCluster(2, 1).Concluded()
		host := rec.Hosts[0]
		rec.Recheck = &record.Recheck{Ports: []record.RecheckedPort{{Host: host.Name, Port: host.Ports[0].ID, Outcome: outcome, After: record.Condition{Assessment: record.Assessment{Codes: []finding.Code{"switch_link"}}}}}}
		if outcome == record.OutcomeNotMeasured {
			rec.Untested = []record.Untested{{Host: host.Name, Port: host.Ports[0].ID, Reason: "its partners were slower"}}
		}
		rec.Conclude(rec.Run.Finished, false)
		if got := portRows(rec)[0].result; got != want {
			t.Errorf("%s: got %s, want %s", outcome, got, want)
		}
		if junit := reporttest.Must(renderJUnit(rec)); want == record.ResultFail && (strings.Count(junit, "<failure") != 2 || strings.Contains(junit, "no fault found")) {
			t.Error(junit)
		}
	}
}

func TestAPassAtOneSizeHidesNoFailureAtAnother(t *testing.T) {
	rec := reporttest.SlowAtOneSize().Concluded()
	for format, words := range map[string]string{"csv": "/1,suspect,", "prom": `result="suspect"`, "junit": "<skipped", "json": `"result": "suspect"`} {
		var out strings.Builder
		if err := Write(&out, rec, format); err != nil || strings.Count(out.String(), words) != 2 {
			t.Errorf("%s (%v):\n%s", format, err, out.String())
		}
	}
}

func TestTheStreamedJSONIsThatOfTheWholeRecord(t *testing.T) {
	for _, rec := range []*record.Record{{}, reporttest.Cabled(reporttest.EveryResult()), reporttest.HostileLinks()} {
		var got strings.Builder
		if err := Write(&got, rec, "json"); err != nil || got.String() != reporttest.Must(report.JSON(rec)) {
			t.Errorf("%v: got\n%s", err, &got)
		}
	}
}

func TestARowCountsCulpritsThatAreTooManyToName(t *testing.T) {
	c := reporttest.NewCluster(200, 1)
	var scattered []string
	for host := 0; host < len(c.Hosts); host += 2 {
		scattered = append(scattered, c.Port(host, 0))
	}
	c.Findings = []record.Finding{
		record.Accuse(record.SeverityWarn, "firmware_mismatch", append(scattered, "node002"), "is outdated"), record.Accuse(record.SeverityWarn, "mtu_low", scattered[:2], "is small"),
	}
	for _, format := range []string{"csv", "junit"} {
		var got strings.Builder
		reporttest.Must(0, Write(&got, c.Concluded(), format))
		reporttest.WantAll(t, got.String(), "100 ports and 1 host: is outdated", "node[001,003]/mlx5_0/1: is small")
	}
}
