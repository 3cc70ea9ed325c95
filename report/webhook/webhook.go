// Package webhook posts a run's outcome to a URL, as JSON or as a Slack message.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// Webhook posts a run's outcome to a URL. The URL is a secret, and no error shows it.
type Webhook struct {
	address *url.URL
	// folder is where the report folder is served, or nil.
	folder    *url.URL
	body      func(Outcome) ([]byte, error)
	occasions []string
	// pauses stand between the attempts.
	pauses []time.Duration
}

const (
	onFailure = "failure"
	onChange  = "change"
	onAlways  = "always"

	attemptTimeout    = 10 * time.Second
	longestRetryAfter = time.Minute
)

var bodies = map[string]func(Outcome) ([]byte, error){"json": jsonBody, "slack": slackBody}

// Outcome is a run, and its folder after it.
type Outcome struct {
	*record.Record
	// Status is nil for a run that has no folder.
	Status   *record.Status
	HTMLPath string
	// link leads to the page, and is "" if there is none.
	link string
}

// New checks a webhook's settings. format is json or slack, and on is
// failure, change or always, or several of them with commas.
func New(address, format, on string) (*Webhook, error) {
	w := &Webhook{pauses: []time.Duration{time.Second, 4 * time.Second, 15 * time.Second}}
	if w.address = webAddress(address); w.address == nil {
		return nil, errors.New("the webhook must be a URL that starts with https:// or http://")
	}
	if w.body = bodies[format]; w.body == nil {
		return nil, fmt.Errorf("a webhook's format is json or slack, not %q", format)
	}
	for occasion := range strings.SplitSeq(on, ",") {
		occasion = strings.TrimSpace(occasion)
		if occasion != onFailure && occasion != onChange && occasion != onAlways {
			return nil, fmt.Errorf("a webhook is sent on failure, change or always, not on %q", occasion)
		}
		w.occasions = append(w.occasions, occasion)
	}
	return w, nil
}

// webAddress returns nil for what is no URL of HTTP.
func webAddress(text string) *url.URL {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	return address
}

// LinkTo says where the report folder is served.
func (w *Webhook) LinkTo(folder string) error {
	if w.folder = webAddress(folder); w.folder == nil || w.folder.User != nil {
		return errors.New("must start with https:// or http://, and hold no user or password")
	}
	return nil
}

// link falls back on the file, which only a reader on the control machine can open.
func (w *Webhook) link(o Outcome) string {
	if o.HTMLPath == "" {
		return ""
	}
	if w.folder != nil {
		return w.folder.JoinPath(o.Run.ID, report.HTMLFile).String()
	}
	path, _ := filepath.Abs(o.HTMLPath)
	return (&url.URL{Scheme: "file", Path: cmp.Or(path, o.HTMLPath)}).String()
}

// Notify posts the outcome if the run calls for it, and tries again after a fault that may pass.
func (w *Webhook) Notify(ctx context.Context, outcome Outcome) error {
	if !w.isDue(outcome) {
		return nil
	}
	outcome.link = w.link(outcome)
	body, err := w.body(outcome)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		answer := w.post(ctx, body)
		if answer.err == nil {
			return nil
		}
		failure := fmt.Errorf("the webhook at %s failed after %s: %w", w.address.Hostname(), report.Count(attempt, "attempt"), answer.err)
		if answer.final || attempt > len(w.pauses) {
			return failure
		}
		select {
		case <-time.After(max(w.pauses[attempt-1], answer.retryAfter)):
		case <-ctx.Done():
			return failure
		}
	}
}

func (w *Webhook) isDue(o Outcome) bool {
	// Silence after a validation would pass for a healthy cluster.
	failure := !o.Run.Status.Passed() || history.Validates(o.Record) && len(report.OtherFaults(o.Status, o.Record)) > 0
	return slices.Contains(w.occasions, onAlways) ||
		slices.Contains(w.occasions, onFailure) && failure ||
		slices.Contains(w.occasions, onChange) && hasChanged(o.Record)
}

// hasChanged takes a run with nothing before it to follow one that passed.
func hasChanged(rec *record.Record) bool {
	c := rec.Comparison
	if c == nil {
		return rec.Run.Status != record.VerdictPass || rec.Recheck != nil
	}
	return c.Previous.Status != rec.Run.Status || len(c.Mended)+len(c.Changes) > 0 ||
		slices.ContainsFunc(rec.Findings, func(f record.Finding) bool { return f.New && report.IsGrave(f) })
}

type answer struct {
	err error
	// final marks a refusal that another attempt would meet too.
	final      bool
	retryAfter time.Duration
}

func (w *Webhook) post(ctx context.Context, body []byte) answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address.String(), bytes.NewReader(body))
	if err != nil {
		return answer{err: errors.New("the URL is not valid"), final: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "rdmarun")
	// A redirect would turn the POST into a GET, whose success means nothing.
	client := http.Client{Timeout: attemptTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return answer{}
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return answer{
		err:        fmt.Errorf("it answered %d %s", status, http.StatusText(status)),
		final:      status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout,
		retryAfter: time.Duration(min(seconds, int(longestRetryAfter.Seconds()))) * time.Second,
	}
}
