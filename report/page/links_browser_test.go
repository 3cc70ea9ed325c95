//go:build lab

package page

import (
	"testing"

	"github.com/chromedp/chromedp"

	"rdmarun/report/reporttest"
)

func TestBrowserFollowsALink(t *testing.T) {
	b := browse(t, reporttest.BadLinks().Concluded())
	b.open("#topology")
	b.want(".tiers a:has(.blamed).m-fail", "leaf1 port 2 ↔ spine1 port 1: at fault, the worst of 2 cables")
	if dotted := len(b.texts(".tiers .idle")); dotted != 3 {
		t.Errorf("%d lines are not proved", dotted)
	}
	b.click(".tiers a.m-fail:has(.blamed)")
	b.reaches("#topology?link=leaf1+port+2")
	b.click("dialog summary")
	b.reaches("#topology?link=leaf1+port+2&unfolded=1")
	reporttest.WantAll(t, b.text("dialog"), "Rate 4X HDR", "fail leaf1 port 2 → spine1 port 1: 110.0 Gb/s the tests through it failed", "pass spine1 port 1 → leaf1 port 2: 196.",
		"switch_link", "leaf1 port 3 ↔ spine1 port 2", "Tests 6,", "Started 2026-03-14 02:00:07 UTC Path leaf1 port 2 → spine1 port 3 → leaf2")
	b.visit("#links?status=untested&q=leaf4")
	b.want(".current .unbroken td:first-child", "leaf4 port 3 | leaf4 port 5")
	b.visit("#tests?q=%22leaf1+port+2%22&status=fail")
	b.want(".current td:last-child", "leaf1 port 2 → spine1 port 3 → leaf2 | leaf1 port 2 → spine1 port 7 → leaf4")
	b.visit("#work")
	b.click(".cables td:nth-child(3) a")
	b.reaches("#work?link=spine1+port+1")
	b.want("dialog header h2", "leaf1 port 2 ↔ spine1 port 1")

	b.write(reporttest.Must(Render(reporttest.Sampled().Concluded())))
	b.open("#tests?sort=Flow+label")
	b.want(".current tbody tr:first-child td:nth-last-child(-n+2)", "100 | a sample")
}

func TestBrowserNamesTheSwitchesOfALargeFabric(t *testing.T) {
	b := browse(t, threeTiers().Concluded())
	b.open("#topology")
	b.want(".caption", "spine21 | spine12 | core13")
	b.want(".grids > :nth-child(2) .stressed", "spine21 | core13")
	b.do(chromedp.ScrollIntoView(chromedp.CSS(".grids")))
	square := evaluate[[2]float64](b, `(box => [box.left + 20, box.top + 5])(document.querySelector(".grids path").getBoundingClientRect())`)
	b.do(chromedp.MouseClickXY(square[0], square[1]))
	b.reaches("#topology?link=leaf10+port+2")

	b.write(reporttest.Must(Render(hugeTree().Concluded())))
	b.open("#topology")
	b.want(".grids .stressed", "leaf22 | spine29")
	if elements := evaluate[int](b, "document.querySelectorAll('.current *').length"); elements > 10_000 {
		t.Errorf("the view has %d elements", elements)
	}
}
