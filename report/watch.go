package report

import (
	"cmp"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// watched writes "16 ports and 8 link directions watched for 30.0 s".
func watched(w *record.Watch) string {
	text := Count(len(w.Ports), "port")
	if w.Links > 0 {
		text += " and " + Count(w.Links, "link direction")
	}
	return text + " watched for " + Duration(w.Seconds)
}

// watchNews is the headline of a watch that found no failure.
func watchNews(rec *record.Record) string {
	if slices.ContainsFunc(rec.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityWarn && f.Code != finding.Unreachable }) {
		return watched(rec.Watch)
	}
	news := "no port or link stands out"
	if slices.ContainsFunc(rec.Findings, func(f record.Finding) bool { return f.Code == finding.FabricLoaded }) {
		news += ", though the fabric is under load"
	}
	return news + "; " + watched(rec.Watch)
}

// WatchedTraffic writes "12.0 to 180.5 Gb/s sent by a port", or "" where that is unknown. w may be nil.
func WatchedTraffic(w *record.Watch) string {
	var rates []float64
	for _, port := range cmp.Or(w, &record.Watch{}).Ports {
		if port.SendGbps != nil {
			rates = append(rates, *port.SendGbps)
		}
	}
	if len(rates) == 0 {
		return ""
	}
	return Figure(slices.Min(rates)) + " to " + Figure(slices.Max(rates)) + " Gb/s sent by a port"
}
