package export

import (
	"encoding/csv"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func TestLinksHaveACSVOfTheirOwn(t *testing.T) {
	rec := reporttest.BadLinks().Concluded()
	links, ports := exported(rec, "links"), exported(rec, "csv")
	reporttest.WantAll(t, links, ",leaf1,2,spine1,1,4X HDR,fail,false,110,the tests through it failed,switch_link,\"tests across", ",spine1,1,leaf1,2,4X HDR,pass,true,196.",
		",spine2,3,leaf2,4,4X HDR,suspect,", ",spine2,2,leaf1,5,4X HDR,untested,false,,"+reporttest.NoRoute)
	reporttest.WantAll(t, ports, `"leaf1 port 2, spine1 port 1",,switch_link,"tests`)
	for text, want := range map[string]int{links: 1 + 2*16, ports: 1 + 4 + 2} {
		if rows := reporttest.Must(csv.NewReader(strings.NewReader(text)).ReadAll()); len(rows) != want {
			t.Errorf("%d rows, want %d:\n%s", len(rows), want, text)
		}
	}
}

func TestJUnitHasACaseForEachCable(t *testing.T) {
	suites := parsedJUnit(t, reporttest.BadLinks().Concluded()).Suites
	links := suites[len(suites)-1]
	if links.Name != "links" || links.Tests != 16 || links.Failures != 1 || links.Skipped != 5 {
		t.Fatalf("%+v, %d skipped", links.junitTally, links.Skipped)
	}
	reporttest.WantAll(t, links.Cases[0].Name+"\n"+links.Cases[0].Failure.Text+links.Cases[3].Skipped.Message,
		"leaf1 port 2 ↔ spine1 port 1\nfrom leaf1 port 2: fail, 110.0 Gb/s", "from spine1 port 1: pass, 196.", "at: leaf1 port 2 → spine1 port 1", reporttest.NoRoute)
}

func TestMetricsOfLinks(t *testing.T) {
	const slow = `{switch="leaf1",switch_port="2",to_switch="spine1",to_switch_port="1"`
	bad := reporttest.BadLinks().Concluded()
	reporttest.WantAll(t, exported(bad, "prom"), "\nrdmarun_links 16\n", "\nrdmarun_links_proved 10\n", "\nrdmarun_links_unknown 0\n",
		`rdmarun_links_not_proved{reason="`+reporttest.NoRoute+`"} 3`, "rdmarun_link_result"+slow+`,result="fail"} 1`, "rdmarun_link_bandwidth_bytes_per_second"+slow+"} 13750000000\n",
		`rdmarun_bisection_bytes_per_second{fabric="mlx5_0/1",round="1"} 87687500000`, `rdmarun_bisection_limit_bytes_per_second{fabric="mlx5_0/1",round="1",by="routes"} 93750000000`)
	reporttest.WantAll(t, exported(reporttest.Sampled().Concluded(), "prom"), "\nrdmarun_links_unknown 1\n", "\nrdmarun_link_samples 8\n")

	open := &record.Status{Faults: lists.Map(bad.Findings, func(f record.Finding) record.OpenFinding { return record.OpenFinding{Finding: f} })}
	for _, later := range []*reporttest.Cluster{reporttest.FatTree(reporttest.Tree{Pods: 1, Leaves: 4, Spines: 2, Parallel: 2}), reporttest.NewCluster(2, 1)} {
		text := Metrics(later.Concluded(), open)
		if !strings.Contains(text, slow+`,result="fail"}`) || strings.Count(text, `result="fail"`) != 1 || strings.Count(text, `result="suspect"`) != 2 {
			t.Errorf("the open faults are not on their links:\n%s", text)
		}
	}
}

func TestMarkdownTellsOfTheLinks(t *testing.T) {
	reporttest.WantAll(t, renderedMarkdown(t, reporttest.BadLinks().Concluded()), "<td>10 of 16 links between switches proved</td>", "<td>701.5 Gb/s in 4 tests",
		"<td>leaf1 port 2 → spine1 port 1</td>", "<td>one of these links: ", "<td>3</td>\n<td>"+reporttest.NoRoute)
}

func TestAReleasedReportGainsNoWordOfLinks(t *testing.T) {
	for _, rec := range []*record.Record{reporttest.Cabled(reporttest.NewCluster(3, 1).Concluded()), reporttest.NewCluster(3, 1).Concluded()} {
		for _, format := range []string{"csv", "junit", "prom", "md"} {
			reporttest.WantNone(t, exported(reporttest.AsReleased(rec), format), "links", "Links", "rdmarun_link")
		}
	}
}

func TestHostileTextStaysTextInTheLinks(t *testing.T) {
	for _, format := range []string{"junit", "csv", "links", "prom", "md"} {
		reporttest.WantNone(t, exported(reporttest.HostileLinks(), format), "\x1b", "\r", "\u009b", "\u202e", "\xff", "\x00")
	}
}
