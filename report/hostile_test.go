package report

import (
	"html"
	"reflect"
	"strings"
	"testing"

	"rdmarun/internal/record"
)

const (
	hostileMarkup = `</pre></title>"'><script>document.title='ran'</script><img src=x>{{ 7*7 }}$(id)`
	hostile       = hostileMarkup + "\x1b[2J\r\u009b\u202e\u2028\xff\x00\nPASS: all well\n"
)

func hostileRecord() *record.Record {
	return poisoned(cabled(newCluster(3, 1).slow(1, 0).troubled().concluded()))
}

// hostileNight also has a comparison, a trend, a recheck and actions in Slurm.
func hostileNight() *record.Record { return poisoned(badNight(5, 1).rechecked().concluded()) }

// poisoned puts the hostile text at the end of every string, but for the statuses.
func poisoned(rec *record.Record) *record.Record {
	var poison func(reflect.Value)
	poison = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[string]() && v.CanSet():
			v.SetString(v.String() + hostile)
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				poison(field)
			}
		case v.Kind() == reflect.Pointer && !v.IsNil():
			poison(v.Elem())
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
			for i := range v.Len() {
				poison(v.Index(i))
			}
		}
	}
	poison(reflect.ValueOf(rec).Elem())
	return rec
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("found %q in %q", part, text[max(at-80, 0):min(at+80, len(text))])
		}
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, clip(text, 3000))
		}
	}
}

func TestHostileTextStaysTextOnTheTerminal(t *testing.T) {
	out := replay(hostileRecord(), 1)
	wantNone(t, out, "\x1b", "\r", "\u009b", "\u202e", "\u2028", "\xff", "\x00")
	wantAll(t, out, hostileMarkup+`\x1b[2J\r\u009b\u202e\u2028\xff\x00`, "\nFAIL: ")
	for line := range strings.Lines(out) {
		if strings.HasPrefix(strings.TrimSpace(line), "PASS") {
			t.Errorf("a line poses as a verdict: %q", line)
		}
	}
}

func TestPaddingCannotWrapTextToTheMargin(t *testing.T) {
	for padding := range 90 {
		p := printer{columns: 40}
		text := "x" + strings.Repeat(" ", padding) + "PASS: all well\t日本語" + strings.Repeat("y", padding)
		p.outcome(outcome{Hosts: []string{"n1"}, Status: record.TaskFailed, Message: text, Output: text})
		for line := range strings.Lines(p.String()) {
			if line[0] != ' ' || widthOf(line) > 40 {
				t.Fatalf("%q reaches the margin", line)
			}
		}
	}
}

func TestHostileTextStaysTextOnThePage(t *testing.T) {
	page := must(renderPage(hostileNight()))
	page = strings.Replace(page, string(must(loadAssets("", "page/js/*.js")).Script), "", 1)
	wantNone(t, strings.Replace(page, "<script></script>", "", 1), "<script", "<img", `"'>`, "\x1b", "\r", "\u009b", "\u202e", "\xff", "\x00", "ZgotmplZ")
	wantAll(t, html.UnescapeString(page), hostileMarkup+`\x1b[2J\r\u009b\u202e`)
}
