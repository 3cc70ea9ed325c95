//go:build lab

package page

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"rdmarun/internal/lists"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

// browser is headless Chromium with one page. A complaint on its console, or a request for anything else, fails the test.
type browser struct {
	tb  testing.TB
	ctx context.Context
	url string
}

func findChromium(tb testing.TB) string {
	tb.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		tb.Fatal("chromium is not on PATH")
	}
	tb.Skip("chromium is not on PATH")
	return ""
}

func newBrowser(tb testing.TB, page string) *browser {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), report.HTMLFile)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(tb)), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	ctx, expire := context.WithTimeout(context.WithoutCancel(tb.Context()), 4*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, quit := chromedp.NewContext(ctx)
	tb.Cleanup(func() { quit(); release(); expire() })
	b := &browser{tb, ctx, "file://" + path}
	if err := chromedp.Listen(ctx, b.watch); err != nil {
		tb.Fatal(err)
	}
	b.write(page)
	b.do(chromedp.EmulateViewport(1360, 900))
	return b
}

func (b *browser) write(page string) {
	b.tb.Helper()
	if err := os.WriteFile(strings.TrimPrefix(b.url, "file://"), []byte(page), 0o600); err != nil {
		b.tb.Fatal(err)
	}
}

func (b *browser) watch(event any) {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		b.tb.Errorf("the page threw %+v", event.ExceptionDetails.Exception)
	case *log.EventEntryAdded:
		b.tb.Errorf("the browser logged %q", event.Entry.Text)
	case *network.EventRequestWillBeSent:
		if url := event.Request.URL; url != b.url && url != "data:," {
			b.tb.Errorf("the page asked for %s", url)
		}
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.tb.Fatal(err)
	}
}

func evaluate[T any](b *browser, expression string) T {
	b.tb.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.tb.Fatalf("%s: %v", expression, err)
	}
	return result
}

// open loads the page afresh, as from a link.
func (b *browser) open(fragment string) {
	b.tb.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+fragment))
	b.reaches(fragment)
}

// visit goes to another address of the open page.
func (b *browser) visit(fragment string) {
	b.tb.Helper()
	evaluate[string](b, fmt.Sprintf("location.hash = %q", fragment))
	b.reaches(fragment)
}

// reaches waits until the page has drawn that address.
func (b *browser) reaches(fragment string) {
	b.tb.Helper()
	for deadline := time.Now().Add(time.Minute); evaluate[string](b, "document.body.dataset.shown ?? 'nothing'") != fragment; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || b.tb.Failed() {
			b.tb.Fatalf("the page is at %q and has not drawn %q", evaluate[string](b, "location.hash"), fragment)
		}
	}
}

func (b *browser) click(selector string) {
	b.tb.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.tb.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// strike sends a key and its character as one event, as a keyboard does. press sends
// them apart, so the character would reach whatever the key has focused meanwhile.
func (b *browser) strike(key, character string) {
	reporttest.Must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: character}))
}

// texts returns that of each visible element that matches, with its white space as single spaces.
func (b *browser) texts(selector string) []string {
	b.tb.Helper()
	texts := evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText ?? e.textContent)", selector))
	return lists.Map(texts, func(text string) string { return strings.Join(strings.Fields(text), " ") })
}

func (b *browser) text(selector string) string {
	b.tb.Helper()
	return strings.Join(b.texts(selector), " | ")
}

func (b *browser) want(selector, want string) {
	b.tb.Helper()
	if got := b.text(selector); got != want {
		b.tb.Errorf("at %s, %s is %q, want %q", evaluate[string](b, "location.hash"), selector, clip(got, 1000), want)
	}
}

func (b *browser) views() []string {
	b.tb.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll('.tabs a')].map(tab => tab.hash)")
}

func (b *browser) wantNoSidewaysScroll() {
	b.tb.Helper()
	if over := evaluate[int](b, "Math.max(...[...document.querySelectorAll('html, dialog')].map(e => e.scrollWidth - e.clientWidth))"); over > 0 {
		b.tb.Errorf("%s is %d px too wide", evaluate[string](b, "location.hash"), over)
	}
}
