package page

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

// pageText is what a reader without scripts gets, with its markup and runs of spaces as one space.
func pageText(rec *record.Record) string {
	_, body, _ := strings.Cut(reporttest.Must(Render(rec)), "<body>")
	return regexp.MustCompile(`(<[^>]*>|\s)+`).ReplaceAllString(body, " ")
}

func unpacked[Data any](page, name string) (data Data) {
	_, packed, _ := strings.Cut(page, "data-"+name+`="`)
	packed, _, _ = strings.Cut(packed, `"`)
	return reporttest.Must(data, json.NewDecoder(reporttest.Must(gzip.NewReader(bytes.NewReader(reporttest.Must(base64.URLEncoding.DecodeString(packed)))))).Decode(&data))
}

func fabricOf(c *reporttest.Cluster) *fabricData {
	data, _ := newFabricData(c.Concluded(), report.SeriesOf(c.Tests))
	return data
}

func TestPageReadsWithoutScripts(t *testing.T) {
	reporttest.WantAll(t, pageText(reporttest.BadNight(8, 2).Concluded()), "1 fault found", "1 new finding, 1 finding fixed",
		"fail new node06/mlx5_1/1 pcie_degraded", "Reseat the card", "current_link_width is 4", "node06 mlx5_1/1 0000:2a:00.0 ib1 r1-leaf1 port 6",
		"since 5 Mar 2026", "cable on order (until 2026-04-01; otherwise fail)", "196.8 49.2 Gb/s −75.0%", "so at least 412",
		"node[01-02] kernel 5.14.0-362.el9 → 5.14.0-427.el9", "drained node06", "not drained node04", "spare1 1 the host was unreachable",
		"connection refused", "ib_write_lat, 2 B", "20.31.1014 ≠ differs 1 node01/mlx5_0/1", "-* hard memlock 64", "from the next login")
}

func TestPageOfAPlainPlaybookSaysNothingOfTheFabric(t *testing.T) {
	text := pageText(reporttest.NewCluster(2, 0).Concluded())
	reporttest.WantAll(t, text, "the fabric was not measured", "no port was examined")
	reporttest.WantNone(t, strings.ToLower(text), "no fault", "work list")
}

func TestPageOfARecheckLeadsWithWhatStillFails(t *testing.T) {
	text := pageText(reporttest.NewCluster(4, 1).Slow(1, 0).Rechecked().Concluded())
	lead, _, _ := strings.Cut(text, "Ports measured")
	reporttest.WantAll(t, lead, "1 still failing 1 fixed", "Notes node02/mlx5_0/1 ✕ still failing", "receives 49.2 Gb/s sends 196.4 Gb/s receives 196.1 Gb/s the card was swapped")
}

func TestEqualFindingsFoldUnlessTheirHistoryDiffers(t *testing.T) {
	c := reporttest.NewCluster(12, 1)
	for h := range 12 {
		c.Slow(h, 0).Findings[h].New = h == 11
	}
	_, text, _ := strings.Cut(pageText(c.Described().Concluded()), "what to touch")
	reporttest.WantAll(t, text, "node[01-08] mlx5_0/1 0000:1a:00.0 ib0 r0-leaf1 port [1-8]", "node[09-11] mlx5_0/1 0000:1a:00.0 ib0 r0-leaf2 port [1-3]")
	if fresh, old := strings.Index(text, "fail new node12/mlx5_0/1"), strings.Index(text, "fail node[01-11]/mlx5_0/1"); fresh < 0 || old < fresh {
		t.Errorf("the new finding is at %d, and the lasting ones at %d", fresh, old)
	}
}

func TestPortThatNoTestReachedIsListedAsNotTested(t *testing.T) {
	c := reporttest.NewCluster(4, 1)
	c.Tests = slices.DeleteFunc(c.Tests, func(t record.Test) bool { return t.Client == c.Port(2, 0) || t.Server == c.Port(2, 0) })
	reporttest.WantAll(t, pageText(c.Concluded()), "node03/mlx5_0/1 1 no test of this run included the port")
}

func TestHeatMapAccusesOnlyCulprits(t *testing.T) {
	spared := reporttest.NewCluster(6, 1).Slow(1, 0)
	spared.Tests = slices.DeleteFunc(spared.Tests, func(t record.Test) bool { return t.Client == spared.Port(4, 0) || t.Server == spared.Port(4, 0) })
	unblamed := reporttest.NewCluster(2, 1).Slow(0, 0)
	unblamed.Findings = nil
	known := reporttest.NewCluster(3, 1).Slow(0, 0)
	known.Findings[0].Severity, known.Findings[0].Acknowledged = record.SeverityInfo, &record.Acknowledgement{Severity: record.SeverityFail}
	for c, want := range map[*reporttest.Cluster][]mark{
		spared:   {markPass, markFail, markPass, markPass, markUntested, markPass},
		unblamed: {markSuspect, markSuspect},
		known:    {markAcknowledged, markPass, markPass},
	} {
		data := fabricOf(c)
		cells, ports := lists.Map(data.Series[0].Cells, func(c cell) mark { return c.Mark }), lists.Map(data.Ports, func(p portData) mark { return p.Mark })
		if !slices.Equal(cells, want) || !slices.Equal(ports, want) {
			t.Errorf("the cells are %v and the ports %v, want %v", cells, ports, want)
		}
	}
}

func TestPortThatMissedOneKindOfTestIsNoPass(t *testing.T) {
	c := reporttest.NewCluster(2, 1)
	c.Untested = append(c.Untested, record.Untested{Host: "node02", Port: c.Port(1, 0), Reason: "ib_read_bw is not installed"})
	if ports := fabricOf(c).Ports; ports[0].Mark != markPass || ports[1].Mark != markUntested {
		t.Errorf("the marks are %s and %s", ports[0].Mark, ports[1].Mark)
	}
}

func TestFiguresFollowTheData(t *testing.T) {
	for tool, sender := range map[string]int{"ib_write_bw": 0, "ib_read_bw": 1} {
		c := reporttest.NewCluster(2, 1)
		c.Tests = nil
		for round, gbps := range []float64{196, 49.2, 197} {
			c.Measure(round, c.Port(0, 0), c.Port(1, 0), gbps)
			c.Tests[round].Tool, c.Tests[round].ServerSends = tool, sender == 1
		}
		data := fabricOf(c)
		if worst, cell := data.Tests[0], data.Series[0].Cells[sender]; worst.Sender != sender || *worst.Figure != 49.2 || *cell.Figures[0] != 197 || cell.Figures[1] != nil {
			t.Errorf("%s: the first test is %+v, and the sender's cell %+v", tool, worst, cell)
		}
	}
}

func TestDistributionTakesInItsFloor(t *testing.T) {
	sp := fabricOf(reporttest.NewCluster(4, 1)).Series[0].Spread
	binned := 0
	for _, n := range sp.Passed {
		binned += n
	}
	if sp.Floor != 178.9 || sp.From >= 178.9 || binned != 8 {
		t.Errorf("got %+v", sp)
	}
}

func TestAPassUnderALoweredFloorIsNotDrawnAsHealthy(t *testing.T) {
	c := reporttest.NewCluster(4, 1)
	i := slices.IndexFunc(c.Tests, func(test record.Test) bool { return test.Gbps != nil })
	c.Tests[i].Gbps, c.Tests[i].MinGbps = new(104.0), new(85.7)
	if sp := fabricOf(c).Series[0].Spread; sp.Floor != 178.9 || sp.OtherFloors != 1 || slices.Max(sp.Lowered[:]) != 0 {
		t.Errorf("slower by design: %+v", sp)
	}
	c.Findings = []record.Finding{{Severity: record.SeverityFail, Code: "pcie_degraded", Ports: []string{c.Tests[i].Client}}}
	if sp := fabricOf(c).Series[0].Spread; slices.Max(sp.Lowered[:]) != 1 {
		t.Errorf("with a finding: %+v", sp)
	}
}

func TestFaultyAndBusyHostsAreNotCalledOK(t *testing.T) {
	reporttest.WantAll(t, pageText(reporttest.NewCluster(4, 1).Slow(1, 0).Concluded()), "1 at fault, 3 ok")
	c := reporttest.NewCluster(4, 1)
	c.Hosts = append(c.Hosts, record.Host{Name: "busy", Status: record.HostOK})
	c.Untested = []record.Untested{{Host: "busy", Reason: "it runs the Slurm job 7"}}
	reporttest.WantAll(t, pageText(c.Concluded()), "4 ports measured; 1 host not measured", "1 not fully tested, 4 ok")
}

func TestARecheckShowsWhatItLeftOpenAndChanged(t *testing.T) {
	c := reporttest.NewCluster(4, 1).Rechecked()
	c.Recheck.Open, c.Recheck.Overrides = []record.RecheckedPort{{Host: "node09"}}, []string{"rdma_perftest_min_gbps=1"}
	reporttest.WantAll(t, pageText(c.Concluded()), "Left open: node09", "settings: rdma_perftest_min_gbps=1")
}

func TestAPortThatIsDownStaysOnItsSwitch(t *testing.T) {
	c := reporttest.NewCluster(4, 1).Described()
	cable := c.Topology.Attachments[0]
	c.Topology.Attachments = c.Topology.Attachments[1:]
	c.Findings = []record.Finding{{Severity: record.SeverityFail, Code: "port_down", Ports: []string{cable.Port}, SwitchPorts: []record.Attachment{cable}}}
	if d := fabricOf(c); d.Ports[d.portIndex[cable.Port]].Switch != cable.Switch {
		t.Errorf("%s is not on %s", cable.Port, cable.Switch)
	}
}

func TestDifferentlyNamedDevicesMakeOneRail(t *testing.T) {
	c := reporttest.NewCluster(0, 0)
	c.Measure(1, "a/mlx5_0/1", "b/ibp1s0/1", 190)
	c.Measure(1, "c/ibp1s0/1", "d/hca/1", 190)
	c.Measure(1, "a/mlx5_1/1", "b/mlx5_1/1", 190)
	const joined = "hca/1,ibp1s0/1,mlx5_0/1"
	if diff := cmp.Diff([]string{joined, joined, "mlx5_1/1"}, lists.Map(fabricOf(c).Tests, func(t testData) string { return t.Rail })); diff != "" {
		t.Error(diff)
	}
}

const pageLimit = 10_000_000

func TestLargePageIsWholeAndSmall(t *testing.T) {
	t.Parallel()
	rec := reporttest.BadNight(1024, 8).Concluded()
	page := reporttest.Must(Render(rec))
	if kept := len(unpacked[detailData](page, "details").Tests); len(page) > pageLimit || kept != len(rec.Tests) {
		t.Errorf("the page is %s, with the commands of %d of %d tests", report.ByteSize(int64(len(page))), kept, len(rec.Tests))
	}
}

func TestLargePageStaysSmallWhenEverythingFails(t *testing.T) {
	t.Parallel()
	c := reporttest.BadNight(1024, 8)
	noise := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	incompressible := base64.StdEncoding.EncodeToString(noise)
	for i := range c.Tests {
		test := &c.Tests[i]
		test.Status, test.ClientOutput = record.TestFail, incompressible[i%1000*9000:][:9000]
		if i%3 == 0 {
			c.Findings = append(c.Findings, record.Finding{Severity: record.SeverityFail, Ports: []string{test.Client}, Summary: fmt.Sprint("fault ", i)})
		}
	}
	for range 20 {
		c.Tasks = append(c.Tasks, record.Task{Results: lists.Map(c.Hosts, func(h record.Host) record.TaskResult {
			return record.TaskResult{Host: h.Name, Status: record.TaskFailed, Message: h.Name, Output: incompressible[:9000]}
		})})
	}
	page := reporttest.Must(Render(c.Concluded()))
	if len(page) > pageLimit {
		t.Errorf("the page is %s", report.ByteSize(int64(len(page))))
	}
	reporttest.WantAll(t, page, "7,906 more in report.json", "925 more results: see report.json", "left out: see report.json")
}

func BenchmarkRenderLargePage(b *testing.B) {
	rec := reporttest.BadNight(1024, 8).Concluded()
	for b.Loop() {
		b.ReportMetric(float64(len(reporttest.Must(Render(rec))))/1e6, "MB")
	}
}

func TestHostileTextStaysTextOnThePage(t *testing.T) {
	page := reporttest.Must(Render(reporttest.HostileNight()))
	page = strings.Replace(page, string(reporttest.Must(loadAssets("", "js/*.js")).Script), "", 1)
	reporttest.WantNone(t, strings.Replace(page, "<script></script>", "", 1), "<script", "<img", `"'>`, "\x1b", "\r", "\u009b", "\u202e", "\xff", "\x00", "ZgotmplZ")
	reporttest.WantAll(t, html.UnescapeString(page), reporttest.HostileMarkup+`\x1b[2J\r\u009b\u202e`)
}

func TestPageNamesTheSwitchPortsOfFindings(t *testing.T) {
	rec := reporttest.Cabled(reporttest.NewCluster(3, 1).Slow(1, 0).Concluded())
	reporttest.WantAll(t, pageText(rec), "ib0 leaf1 port 2", "leaf1 port 33", "ufm1 master")
}

func TestThePageMarksEachPortByItsResult(t *testing.T) {
	marks := map[record.Result]mark{"pass": markPass, "warn": markWarn, "fail": markFail, "suspect": markSuspect, "untested": markUntested}
	for _, rec := range []*record.Record{reporttest.SlowAtOneSize().Concluded(), reporttest.EveryResult()} {
		data, _ := newFabricData(rec, report.SeriesOf(rec.Tests))
		results := record.ByName(rec.Results)
		for _, port := range data.Ports {
			if port.Mark != marks[results[port.ID].Result] {
				t.Errorf("%s is marked %s, and its result is %s", port.ID, port.Mark, results[port.ID].Result)
			}
		}
	}
}

func TestSeriesOfOneToolAndSizeHaveTitlesOfTheirOwn(t *testing.T) {
	c := reporttest.NewCluster(2, 1)
	c.Tests = nil
	for i, settings := range []string{"size=1 qps=4", "size=1 qps=4 pattern=explicit", "size=1"} {
		c.Measure(i, c.Port(0, 0), c.Port(1, 0), 196)
		c.Tests[i].Settings = settings
	}
	got := strings.Join(lists.Map(fabricOf(c).Series, func(s seriesData) string { return s.Title }), "; ")
	if want := "ib_write_bw, 1 MiB; ib_write_bw, 1 MiB, pattern=explicit; ib_write_bw, 1 MiB, without qps=4"; got != want {
		t.Error(got)
	}
}

func TestAPortThatIsLeftOutIsNotCalledUntested(t *testing.T) {
	c := reporttest.NewCluster(2, 1)
	c.Hosts[0].Ports = append(c.Hosts[0].Ports, record.Port{ID: "node01/mlx5_1/1", Use: record.Use{Role: record.RoleManagement, LeftOut: "management"}})
	reporttest.WantAll(t, pageText(c.Concluded()), "1 port left out as no part of the fabric: node01/mlx5_1/1 (management)")
	if port := fabricOf(c).Ports[1]; port.Mark != markLeftOut || port.LeftOut != "management" {
		t.Errorf("%+v", port)
	}
}
