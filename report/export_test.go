package report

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

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

func exported(rec *record.Record, format string) string {
	var out strings.Builder
	if err := writeForm(&out, rec, format); err != nil {
		panic(err)
	}
	return out.String()
}

// everyResult has a port of each result, a card that is gone, a host with no port and a finding with no culprit.
func everyResult() *record.Record {
	c := newCluster(8, 1).slow(2, 0).troubled()
	idle, doubtful := c.port(5, 0), c.port(7, 0)
	c.Tests = slices.DeleteFunc(c.Tests, func(t record.Test) bool {
		return t.Client == idle || t.Server == idle || t.Gbps != nil && t.Server == doubtful
	})
	c.measure(5, c.port(0, 0), doubtful, 20)
	c.Untested = append(c.Untested, record.Untested{Host: "node06", Port: idle, Reason: "job 7 runs there"})
	c.Findings = append(c.Findings,
		record.Finding{Severity: record.SeverityFail, Code: "device_missing", Hosts: []string{"node02"}, Ports: []string{"node02/mlx5_9/1"}, Summary: "The card is gone."},
		record.Finding{Severity: record.SeverityFail, Code: "inconclusive", Summary: "One test was slow."})
	return c.concluded()
}

func TestCSVGivesEachPortItsOwnResult(t *testing.T) {
	rows := must(csv.NewReader(strings.NewReader(exported(everyResult(), "csv"))).ReadAll())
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
		rec := newCluster(2, 1).concluded()
		rec.Hosts[0].Ports[0].Firmware = text
		rows := must(csv.NewReader(strings.NewReader(exported(rec, "csv"))).ReadAll())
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
	all := parsedJUnit(t, everyResult())
	var got []string
	for _, suite := range all.Suites {
		for _, c := range suite.Cases {
			for kind, trouble := range map[string]*junitTrouble{"failure": c.Failure, "error": c.Error, "skipped": c.Skipped} {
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
	for _, verdict := range verdicts {
		rec := newCluster(2, 1).concluded()
		rec.Run.Status = verdict
		well := verdict == record.VerdictPass || verdict == record.VerdictWarn
		if parsedJUnit(t, rec).Failures == 0 != well || strings.Contains(exported(rec, "prom"), "\nrdmarun_run_success 1\n") != well {
			t.Errorf("wrong for a run that is %s", verdict)
		}
	}
}

func TestMetricsAreInBaseUnitsAndLackWhatWasNotMeasured(t *testing.T) {
	text := exported(everyResult(), "prom")
	wantAll(t, text,
		`rdmarun_port_bandwidth_bytes_per_second{host="node03",device="mlx5_0",port="1",direction="send"} 6150000000`+"\n",
		`rdmarun_port_result{host="node06",device="mlx5_0",port="1",result="untested"} 1`,
		`rdmarun_finding_active{host="node03",device="mlx5_0",port="1",code="pcie_degraded",severity="fail",acknowledged="false"} 1`,
		"rdmarun_run_finished_timestamp_seconds 1773453647\n", `rdmarun_findings{severity="fail"} 3`)
	wantNone(t, text, `rdmarun_port_bandwidth_bytes_per_second{host="node06"`)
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
	wantAll(t, renderedMarkdown(t, everyResult()), "<h1>FAIL: 3 faults found", "<td>node03/mlx5_0/1</td>\n<td>PCI 0000:1a:00.0</td>", "Reseat the card", "<td>job 7 runs there</td>")
}

func TestHostileTextStaysTextInExports(t *testing.T) {
	rec := hostileRecord()
	const marked = "a|b \\| *c* `d` ![e](f) &amp; @all www.example.org https://example.org/`|\\| #1"
	rec.Findings[0].Summary += marked
	for _, format := range []string{"junit", "csv", "prom", "md"} {
		wantNone(t, exported(rec, format), "\x1b", "\r", "\u009b", "\u202e", "\xff", "\x00")
	}
	wantAll(t, parsedJUnit(t, rec).Suites[1].Cases[0].Class, hostileMarkup)

	page := renderedMarkdown(t, rec)
	allowed := strings.Fields("h1 h2 p table thead tbody tr th td code")
	for _, tag := range regexp.MustCompile(`</?(\w+)`).FindAllStringSubmatch(page, -1) {
		if !slices.Contains(allowed, tag[1]) {
			t.Errorf("the Markdown made a %s", tag[0])
		}
	}
	wantAll(t, html.UnescapeString(page), hostileMarkup, "a|b \\| *c* `d` ![e](f) &amp; <code>@all</code>", "<code>#1</code></td>")
}
