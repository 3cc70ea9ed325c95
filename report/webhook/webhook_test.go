package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

// posted notifies a server that gives the statuses in turn, and returns the bodies it got.
func posted(t *testing.T, rec *record.Record, format, on string, statuses ...int) (bodies []string, err error) {
	t.Helper()
	var mutex sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		status := statuses[min(len(bodies), len(statuses)-1)]
		bodies = append(bodies, string(reporttest.Must(io.ReadAll(r.Body))))
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	webhook := reporttest.Must(New(server.URL+"/T0KEN?key=T0KEN", format, on))
	webhook.pauses = make([]time.Duration, len(webhook.pauses))
	err = webhook.Notify(t.Context(), Outcome{Record: rec, HTMLPath: "/my reports/run/report.html"})
	server.Close()
	return bodies, err
}

func TestWebhookTriesAgainOnlyWhereThatCanHelp(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		attempts int
		failure  string
	}{
		{[]int{204}, 1, ""}, {[]int{503, 0, 429, 200}, 4, ""},
		{[]int{500}, 4, "after 4 attempts: it answered 500"}, {[]int{0}, 4, "after 4 attempts"},
		{[]int{404}, 1, "404 Not Found"}, {[]int{302, 200}, 1, "302"},
	} {
		bodies, err := posted(t, reporttest.NewCluster(2, 1).Concluded(), "json", "always", c.statuses...)
		if len(bodies) != c.attempts || (err == nil) != (c.failure == "") {
			t.Errorf("%v: %d attempts, %v", c.statuses, len(bodies), err)
		} else if err != nil {
			reporttest.WantAll(t, err.Error(), c.failure)
			reporttest.WantNone(t, err.Error(), "T0KEN")
		}
	}
}

func TestWebhookOccasions(t *testing.T) {
	after := func(previous record.Verdict, c *reporttest.Cluster, edit func(*record.Record)) *record.Record {
		c.Comparison = &record.Comparison{Previous: record.RunRef{Status: previous}}
		edit(&c.Record)
		return c.Concluded()
	}
	same := func(*record.Record) {}
	healthy := func() *reporttest.Cluster { return reporttest.NewCluster(3, 1) }
	for name, c := range map[string]struct {
		rec *record.Record
		due string
	}{
		"first pass":    {healthy().Concluded(), "always"},
		"first failure": {healthy().Slow(0, 0).Concluded(), "always failure change"},
		"quiet night":   {after(record.VerdictPass, healthy(), same), "always"},
		"lasting fault": {after(record.VerdictFail, healthy().Slow(0, 0), same), "always failure"},
		"another fault": {after(record.VerdictFail, healthy().Slow(0, 0), func(r *record.Record) { r.Findings[0].New = true }), "always failure change"},
		"recovery":      {after(record.VerdictFail, healthy(), same), "always change"},
		"timed out":     {after(record.VerdictIncomplete, healthy(), func(r *record.Record) { r.Run.TimedOut = true }), "always failure"},
		"new firmware":  {after(record.VerdictPass, healthy(), func(r *record.Record) { r.Comparison.Changes = []record.Change{{}} }), "always change"},
	} {
		for _, on := range []string{"always", "failure", "change"} {
			if bodies := reporttest.Must(posted(t, c.rec, "slack", on, 200)); len(bodies) == 1 != strings.Contains(c.due, on) {
				t.Errorf("%s, on %s: %d posts", name, on, len(bodies))
			}
		}
	}
}

func TestNoticesNameTheCulprit(t *testing.T) {
	rec := reporttest.NewCluster(4, 1).Slow(2, 0).Troubled().Concluded()
	var plain jsonPayload
	if err := json.Unmarshal([]byte(reporttest.Must(posted(t, rec, "json", "failure", 200))[0]), &plain); err != nil {
		t.Fatal(err)
	}
	if plain.Run.Status != record.VerdictFail || plain.Findings[0].Ports[0] != "node03/mlx5_0/1" || plain.Unreachable != "spare1" {
		t.Errorf("%+v", plain)
	}
	reporttest.WantAll(t, reporttest.Must(posted(t, rec, "slack", "failure", 200))[0], "rdmarun FAIL", "fail pcie_degraded: node03/mlx5_0/1", "unreachable: spare1", "Report: file:///my%20reports/run/report.html")
}

func TestHostileTextStaysTextInSlack(t *testing.T) {
	rec := reporttest.HostileRecord()
	rec.Run.Error = "<!channel> <https://example.org|click>"
	var message struct{ Text string }
	if err := json.Unmarshal(reporttest.Must(slackBody(Outcome{Record: rec})), &message); err != nil {
		t.Fatal(err)
	}
	reporttest.WantNone(t, message.Text, "<", ">", "\nPASS", "\x1b", "\u202e")
	reporttest.WantAll(t, message.Text, "&lt;!channel&gt;")
}

func TestBadWebhookSettingsKeepTheURLSecret(t *testing.T) {
	for _, c := range [][4]string{
		{"hooks.example.org/T0KEN", "json", "failure", "https://"}, {"https://example.org/%zzT0KEN", "json", "failure", "https://"},
		{"https://example.org/T0KEN", "teams", "failure", `not "teams"`}, {"https://example.org/T0KEN", "json", "failure,fial", `not on "fial"`},
	} {
		if _, err := New(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) || strings.Contains(err.Error(), "T0KEN") {
			t.Errorf("%q gave %v", c, err)
		}
	}
}

func TestWebhookTellsOfTheLinks(t *testing.T) {
	for format, want := range map[string][]string{
		"json":  {`"links":16,"links_proved":10`, `"links_not_proved":[{"reason":"` + reporttest.NoRoute + `","links":3},`},
		"slack": {"10 of 16 links between switches proved", "fail switch_link: leaf1 port 2 → spine1 port 1: ", "3 links not proved: " + reporttest.NoRoute},
	} {
		reporttest.WantAll(t, reporttest.Must(posted(t, reporttest.BadLinks().Concluded(), format, "always", 200))[0], want...)
	}
}

func TestAPostGivesTheSwitchPortAndALink(t *testing.T) {
	o := Outcome{Record: reporttest.NewCluster(4, 1).Slow(2, 0).Described().Concluded(), HTMLPath: "reports/run/report.html"}
	w := reporttest.Must(New("https://hooks.example.org/T0KEN", "json", "always"))
	if w.LinkTo("https://me:secret@example.org/") == nil {
		t.Error("a password would be posted")
	}
	reporttest.Must(0, w.LinkTo("https://example.org/fabric/"))
	o.link = w.link(o)
	const link = "https://example.org/fabric/2026-03-14T020000Z/report.html"
	reporttest.WantAll(t, string(reporttest.Must(slackBody(o))), "node03/mlx5_0/1 (r0-leaf1 port 3): The card", "Report: "+link)
	reporttest.WantAll(t, string(reporttest.Must(jsonBody(o))), `"switch":"r0-leaf1","switch_port":"3"`, `"report_url":"`+link+`"`)
}
