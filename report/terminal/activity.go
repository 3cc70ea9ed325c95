package terminal

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

const (
	// liveDelay keeps the live area from flashing up for a quick task.
	liveDelay     = 200 * time.Millisecond
	barWidth      = 12
	transferLines = 4
)

// activity is the state of the task that is running.
type activity struct {
	started time.Time
	hosts   int
	running map[string]bool
	// runningText is running, folded; "" when it is out of date.
	runningText  string
	failed       int
	transfers    []*transfer
	round        *record.Round
	roundStarted time.Time
}

// transfer is one file on its way to many hosts.
type transfer struct {
	file    string
	started time.Time
	// before is what had been sent by the time started.
	before      int64
	sent, total int64
	byHost      map[string]byteProgress
}

type byteProgress struct{ sent, total int64 }

func newActivity(hosts []string, now time.Time) *activity {
	return &activity{started: now, hosts: len(hosts), running: lists.Set(hosts)}
}

func (a *activity) finish(result record.TaskResult) {
	delete(a.running, result.Host)
	a.runningText = ""
	if result.Status == record.TaskFailed || result.Status == record.TaskUnreachable {
		a.failed++
	}
	for _, t := range a.transfers {
		if last, ok := t.byHost[result.Host]; ok {
			t.set(result.Host, byteProgress{last.sent, last.sent}) // the rest will never be sent
		}
	}
}

func (a *activity) transferred(host, file string, sent, total int64, now time.Time) {
	i := slices.IndexFunc(a.transfers, func(t *transfer) bool { return t.file == file })
	if i < 0 {
		i = len(a.transfers)
		a.transfers = append(a.transfers, &transfer{file: file, started: now, before: sent, byHost: map[string]byteProgress{}})
	}
	a.transfers[i].set(host, byteProgress{sent, total})
}

func (t *transfer) set(host string, now byteProgress) {
	last := t.byHost[host]
	t.sent, t.total = t.sent+now.sent-last.sent, t.total+now.total-last.total
	t.byHost[host] = now
}

// lines describes the activity, with bars if it is for a live area.
func (a *activity) lines(now time.Time, withBars bool) []string {
	if now.Sub(a.started) < liveDelay {
		return nil
	}
	var lines []string
	add := func(done, whole float64, text string) {
		prefix := "  ... "
		if withBars {
			prefix = "  " + bar(done, whole) + " "
		}
		lines = append(lines, prefix+report.OneLine(text))
	}
	if a.round != nil {
		elapsed := now.Sub(a.roundStarted)
		add(elapsed.Seconds(), a.round.Seconds, fmt.Sprintf("%s %s: %s running%s", clock(elapsed), roundName(*a.round), report.Count(a.round.Tests, "test"), timeLeft(*a.round, elapsed)))
		return lines
	}
	add(float64(a.hosts-len(a.running)), float64(a.hosts), clock(now.Sub(a.started))+" "+a.hostsText())
	for _, t := range a.unfinishedTransfers() {
		add(float64(t.sent), float64(t.total), t.text(now))
	}
	return lines
}

// timeLeft counts only the traffic of the rounds that are planned, and no retest.
func timeLeft(round record.Round, elapsed time.Duration) string {
	left := max(round.Seconds-elapsed.Seconds(), 0) + float64(round.Planned)*round.Seconds
	text := ""
	if round.Planned > 0 {
		text = ", " + report.Count(round.Planned, "more round")
	}
	if left > 0 {
		text += ", about " + clock(time.Duration(math.Ceil(left))*time.Second) + " left"
	}
	return text
}

func (a *activity) unfinishedTransfers() []*transfer {
	unfinished, _ := report.Head(lists.Filter(a.transfers, func(t *transfer) bool { return t.sent < t.total }), transferLines)
	return unfinished
}

func (a *activity) hostsText() string {
	text := report.Thousands(a.hosts-len(a.running)) + " of " + report.Count(a.hosts, "host") + " done"
	if a.failed > 0 {
		text += ", " + report.Thousands(a.failed) + " failed"
	}
	if len(a.running) == 0 {
		return text
	}
	if a.runningText == "" {
		a.runningText = hostlist.Fold(slices.Collect(maps.Keys(a.running)))
	}
	return text + "; waiting for " + a.runningText
}

// text puts the file's name last, where a narrow terminal cuts the line.
func (t *transfer) text(now time.Time) string {
	rate := ""
	if seconds := now.Sub(t.started).Seconds(); seconds >= 0.5 {
		rate = " at " + report.ByteSize(int64(float64(max(t.sent-t.before, 0))/seconds)) + "/s"
	}
	return fmt.Sprintf("%s of %s%s to %s: %s", report.ByteSize(t.sent), report.ByteSize(t.total), rate, report.Count(len(t.byHost), "host"), filepath.Base(t.file))
}

func bar(done, whole float64) string {
	filled := 0
	if whole > 0 {
		filled = min(max(int(barWidth*done/whole), 0), barWidth)
	}
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled) + "]"
}

// clock writes a running time as "0:07", "12:30" or "7:59:30".
func clock(elapsed time.Duration) string {
	seconds := int(elapsed.Seconds())
	if elapsed >= time.Hour {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
