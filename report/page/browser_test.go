//go:build lab

package page

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

func browse(tb testing.TB, rec *record.Record) *browser {
	tb.Helper()
	return newBrowser(tb, reporttest.Must(Render(rec)))
}

func TestBrowserDrawsEveryViewOnAPhone(t *testing.T) {
	figureless := reporttest.NewCluster(2, 1)
	for i := range figureless.Tests {
		figureless.Tests[i].Status, figureless.Tests[i].Gbps, figureless.Tests[i].LatencyUs = record.TestError, nil, nil
	}
	b := newBrowser(t, "")
	b.do(chromedp.EmulateViewport(360, 700))
	for name, c := range map[string]*reporttest.Cluster{
		"healthy": reporttest.NewCluster(16, 2).Described().Nightly(), "faulty": reporttest.BadNight(40, 4).Collectives().Rechecked(), "no figure": figureless, "no port": reporttest.NewCluster(2, 0),
		"bad links": reporttest.BadLinks(), "sampled": reporttest.Sampled(), "three tiers": threeTiers(),
	} {
		t.Run(name, func(t *testing.T) {
			b.tb = t
			b.write(reporttest.Must(Render(c.Concluded())))
			b.open("")
			reporttest.WantAll(t, b.text("h1"), report.VerdictWord(c.Run))
			for _, view := range append(b.views(), "#overview?port=node01/mlx5_0/1", "#hosts?host=node01", "#overview?test=0", "#overview?group=1", "#overview?link=leaf1+port+2") {
				b.visit(view)
				if shown := b.texts(".view"); len(shown) != 1 || len(shown[0]) < 20 {
					t.Errorf("%s shows %q", view, shown)
				}
				reporttest.WantNone(t, b.text("body"), "NaN", "undefined", "null", "Infinity", "[object")
				b.wantNoSidewaysScroll()
				if cut := evaluate[int](b, "[...document.querySelectorAll(':is(.current, dialog) .scroll')].filter(e => e.scrollWidth > e.clientWidth).length"); cut > 0 {
					t.Errorf("%s cuts off %d tables", view, cut)
				}
			}
		})
	}
}

func TestBrowserInteractions(t *testing.T) {
	const culprit = "node14/mlx5_1/1"
	b := browse(t, reporttest.BadNight(16, 2).Collectives().Concluded())
	for name, steps := range map[string]func(t *testing.T){
		"a click on a port": func(t *testing.T) {
			t.Helper()
			b.open("")
			b.click(".map a.m-fail")
			b.reaches("#overview?port=" + culprit)
			b.click("dialog summary")
			b.reaches("#overview?port=" + culprit + "&unfolded=1")
			reporttest.WantAll(t, b.text("dialog"), culprit, "Reseat the card", "r1-leaf2 port 6", "0000:2a:00.0, 16 GT/s x16", "link_downed 1", "Rose during its tests: out_of_sequence +14",
				"ib_write_bw -d mlx5_0 -s 1048576 -D 5 -p 18515 10.0.0.7", "17600 0.00 49.20", "over 30 runs")
			b.press(kb.Escape)
			b.reaches("")
			b.want("dialog", "")
			square := evaluate[[2]float64](b, `(box => [box.right - 3, box.bottom - 3])(document.querySelector(".map path").getBoundingClientRect())`)
			b.do(chromedp.MouseClickXY(square[0], square[1]))
			b.reaches("#overview?port=node16/mlx5_1/1")
		},
		"search by range": func(*testing.T) {
			b.open("#ports")
			b.strike("/", "/")
			b.press("node[02-03] mlx5_1")
			b.reaches("#ports?q=node%5B02-03%5D+mlx5_1")
			b.want(".current td:first-child", "node02/mlx5_1/1 | node03/mlx5_1/1")
			b.visit("#changes?q=node02")
			b.want(".current .item td:first-child", "node[01-02]")
		},
		"filter and sort": func(*testing.T) {
			b.open("#ports?status=pass&sort=-Port")
			b.want(".current tbody tr:first-child td:first-child", "node16/mlx5_1/1")
			b.visit("#ports")
			b.click("#sort-3")
			b.reaches("#ports?sort=Sends")
			b.want(".current tbody tr:first-child td:first-child", culprit)
			b.strike("Enter", "\r")
			b.reaches("#ports?sort=-Sends")
			b.want(".current tbody tr:last-child td:first-child", culprit)
			b.do(chromedp.Focus(chromedp.CSS("#choose-status")))
			b.press(kb.ArrowDown)
			b.reaches("#ports?sort=-Sends&status=fail")
			b.want(".current td:first-child", culprit)
		},
		"the heat map by keyboard": func(t *testing.T) {
			t.Helper()
			b.open("#bandwidth")
			b.want(".heat .m-fail", "✕ 49.2 / 49.2")
			b.do(chromedp.Focus(chromedp.CSS(".heat a:not([tabindex])")))
			b.press(kb.ArrowRight + kb.ArrowRight + strings.Repeat(kb.ArrowDown, 13))
			b.strike("Enter", "\r")
			b.reaches("#bandwidth?port=" + culprit)
			b.press(kb.Escape)
			b.reaches("#bandwidth")
			b.want(":focus", "✕ 49.2 / 49.2")
			reporttest.WantAll(t, b.text(".chart"), "threshold 178.9", "256 KiB")
		},
		"the matrix": func(t *testing.T) {
			t.Helper()
			b.open("#bandwidth?rail=mlx5_1/1")
			b.want(".matrix tr:has(.m-fail) th", "node13 | node14 | node15")
			b.visit("#bandwidth?rail=mlx5_1/1&by=switch")
			b.want(".matrix tr:has(.m-fail) th", "r1-leaf2")
			b.visit("#bandwidth?rail=mlx5_0/1")
			b.click(".matrix .m-error a")
			b.reaches("#bandwidth?rail=mlx5_0/1&test=0")
			reporttest.WantAll(t, b.text("dialog"), "timed out after 20 s", "Waiting for client")
		},
		"slow decay and a bad uplink": func(*testing.T) {
			b.open("#trends")
			b.want(".current tbody tr:first-child td:first-child", "node02/mlx5_0/1")
			b.visit("#topology")
			b.want(".current .card code", "switch_link")
			b.want(".current td .toned", "! port 33 to r0-spine1 port 1 | ! port 1 to r0-leaf1 port 33")
		},
		"a link reopens the folds, and Back works at once": func(t *testing.T) {
			t.Helper()
			b.open("#hosts")
			b.click(".tabs a")
			b.reaches("#overview")
			b.want(".problems .fix", "")
			b.click(".problems .what")
			b.reaches("#overview?open=1")
			b.click(".problems .who a")
			b.reaches("#overview?open=1&port=" + culprit)
			b.click("dialog .facts a")
			b.reaches("#overview?open=1&host=node14")
			b.press(kb.Escape)
			b.reaches("#overview?open=1")
			evaluate[bool](b, "(history.back(), true)")
			b.reaches("#hosts")
			b.open("#overview?open=1&port=" + culprit + "&unfolded=1")
			reporttest.WantAll(t, b.text(".problems .fix, dialog .command"), "Reseat the card", "ib_write_bw -d")
			b.press(kb.Escape)
			b.reaches("#overview?open=1")
		},
		"ticks and commands": func(*testing.T) {
			b.open("#work")
			b.click(".places input")
			b.open("#work")
			b.want("tr:has(:checked) .name", "node14")
			b.click("[data-copy]")
			b.want("[data-copy]", "Copied")
			if copied := evaluate[string](b, "String(getSelection())"); strings.TrimSpace(copied) != "rdmarun recheck -i INVENTORY" {
				b.tb.Errorf("it copied %q", copied)
			}
		},
		"collectives": func(t *testing.T) {
			t.Helper()
			b.open("#bus_bandwidth?q=node02")
			reporttest.WantAll(t, b.text(".current tbody tr"), "node[01-02] ✕ fail 2 150.0 1200.0 2560.0", "node02 1200.0")
			b.click(".current tbody a")
			b.reaches("#bus_bandwidth?q=node02&group=1")
			reporttest.WantAll(t, b.text("dialog"), "Threshold 2560.0 Gb/s", "NCCL_P2P_DISABLE=1", "mpirun -np 16", "Avg bus bandwidth")
		},
		"hosts by fault": func(*testing.T) {
			b.open("#hosts?finding=pcie_degraded")
			b.want(".current [data-drawn] td:first-child", "node14")
			b.visit("#hosts?status=unreachable")
			b.want(".current [data-drawn] td:first-child", "spare1")
			b.visit("#overview")
			b.want(".map .host:is(.fail, .unreachable) text", "✕ node14 | ✕ spare1")
			b.want("#folder", "")
		},
		"a link that leads nowhere": func(t *testing.T) {
			t.Helper()
			b.open("#gone?port=n9&q=%5B(")
			reporttest.WantAll(t, b.text("dialog, .tiles"), "Not in this report", "Ports measured")
		},
	} {
		t.Run(name, func(t *testing.T) { b.tb = t; steps(t) })
	}
}

func TestBrowserPrintsTheWorkList(t *testing.T) {
	b := browse(t, reporttest.BadNight(16, 2).Concluded())
	b.open("#work")
	reporttest.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}))
	b.want("nav, button, .tiles", "")
	reporttest.WantAll(t, b.text("body"), "FAIL", "node14 mlx5_1/1 0000:2a:00.0 ib1 r1-leaf2 port 6", "Reseat the card", "rdmarun recheck")
}

func TestBrowserWithoutScripts(t *testing.T) {
	b := browse(t, reporttest.BadNight(16, 2).Concluded())
	reporttest.Must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(b.url))
	b.want("nav a", "Overview | Work list | Changes | Links | Hosts | Tasks | Not tested")
	reporttest.WantAll(t, b.text("body"), "FAIL", "Reseat the card", "Not examined again", "need scripts")
	b.wantNoSidewaysScroll()
}

func TestBrowserShowsTheCulpritOfALargeCluster(t *testing.T) {
	b := browse(t, reporttest.BadNight(1024, 8).Concluded())
	b.open("")
	b.want(".current .map a.m-fail", "node1022/mlx5_7/1: at fault✕")
	b.want(".current .map .host.fail text", "✕ node1022")
	b.visit("#bandwidth")
	b.want(".heat tbody tr:first-child th", "node1022")
	b.visit("#ports")
	b.click(".current .row > button")
	b.reaches("#ports?rows=200")
	b.open("#ports?rows=200")
	if rows := len(b.texts(".current tbody tr")); rows != 200 {
		t.Errorf("%d rows after asking for more", rows)
	}
}

func TestBrowserShowsHostileTextAsText(t *testing.T) {
	b := browse(t, reporttest.HostileLinks())
	b.open("#links")
	wantHostileTextAsText(b, "#topology", "#links", "#work", evaluate[string](b, "document.querySelector('.current td a').hash"))
	b.write(reporttest.Must(Render(reporttest.HostileNight())))
	b.open("")
	wantHostileTextAsText(b, append(b.views(), "#tests?test=0", "#tests?group=1")...)
}

func wantHostileTextAsText(b *browser, views ...string) {
	t := b.tb
	t.Helper()
	for _, view := range views {
		b.visit(view)
		text := evaluate[string](b, "document.querySelector('dialog[open], .current').textContent + (document.querySelector('dialog[open]')?.textContent ?? '')")
		reporttest.WantAll(t, text, reporttest.HostileMarkup+`\x1b[2J\r\u009b\u202e\u2028`)
		reporttest.WantNone(t, text, "\x1b", "\u202e", "\u009b")
		if foreign := evaluate[int](b, "document.querySelectorAll('body script, img').length"); foreign > 0 {
			t.Errorf("%s has %d foreign elements", view, foreign)
		}
	}
	reporttest.WantAll(t, evaluate[string](b, "document.title"), "FAIL")
}

func TestBrowserShowsTheIndex(t *testing.T) {
	rec := reporttest.BadNight(4, 1).Concluded()
	b := newBrowser(t, reporttest.Must(RenderIndex(Folder{Runs: []RunSummary{{Run: rec.Run, Counts: rec.Counts}}, Status: reporttest.StatusOf(rec)})))
	b.do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(b.url))
	b.want("h1", "✕ FAIL")
	b.wantNoSidewaysScroll()
}

// BenchmarkOpenLargePage times a load from the file until the overview is drawn and laid out.
func BenchmarkOpenLargePage(b *testing.B) {
	tab := browse(b, reporttest.BadNight(1024, 8).Concluded())
	for b.Loop() {
		tab.open("")
		evaluate[int](tab, "document.body.offsetHeight")
	}
}

func TestBrowserShowsEveryTabAndADeadPortFirst(t *testing.T) {
	c := reporttest.BadNight(8, 2)
	dead := c.Findings[0].Ports[0]
	for _, trend := range c.Trend.Ports {
		if trend.Port == dead {
			trend.Gbps[len(trend.Gbps)-1] = nil
		}
	}
	b := browse(t, c.Concluded())
	b.do(chromedp.EmulateViewport(1000, 700))
	b.open("#trends")
	b.want(".current tbody tr:first-child td:first-child", dead)
	if cut := evaluate[int](b, "(tabs => tabs.scrollWidth - tabs.clientWidth)(document.querySelector('.tabs'))"); cut > 0 {
		t.Errorf("%d px of the tabs are cut off", cut)
	}
}
