package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

const mostTests = 100_000

type testData struct {
	Series   int               `json:"series"`
	Sender   int               `json:"from"`
	Receiver int               `json:"to"`
	Status   record.TestStatus `json:"status"`
	Figure   *float64          `json:"figure"`
	Floor    *float64          `json:"floor"`
	Shade    int               `json:"shade"`
	Round    int               `json:"round"`
	// Rail names the devices that were tested against each other.
	Rail string `json:"rail"`
	// Path has directions of links, as linkData numbers them.
	Path      []int  `json:"path,omitempty"`
	Sample    bool   `json:"sample,omitempty"`
	FlowLabel int    `json:"flowLabel,omitempty"`
	Started   string `json:"started,omitempty"`
}

// addTests keeps the worst tests of pairs, then those of the leading series, and returns them in that order.
func (d *fabricData) addTests(all []report.Series) []*record.Test {
	type ranked struct {
		series    int
		test      *record.Test
		kind, lag float64
	}
	leading := lists.Map(report.LeadingSeries(all), report.Series.Title)
	var tests []ranked
	for i, s := range all {
		passing := 3.0
		if slices.Contains(leading, s.Title()) {
			passing = 2
		}
		for _, test := range lists.Filter(s.Tests, func(t *record.Test) bool { return len(t.Members) == 0 }) {
			r := ranked{series: i, test: test}
			if number := test.Figure(); number != nil {
				r.kind, r.lag = 1, s.Lag(*number)
			}
			if test.Status == record.TestPass {
				r.kind, r.lag = passing, 0
			}
			d.port(test.Client)
			d.port(test.Server)
			tests = append(tests, r)
		}
	}
	slices.SortStableFunc(tests, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(b.lag, a.lag)) })
	tests, d.TestsLeft = report.Head(tests, mostTests)
	kept := lists.Map(tests, func(r ranked) *record.Test { return r.test })
	rails := railsOf(kept)
	d.Tests = make([]testData, 0, len(tests))
	for _, r := range tests {
		s := all[r.series]
		ends := r.test.Participants()
		sender, receiver := ends[0].Port, ends[1].Port
		_, device := record.SplitPort(sender)
		data := testData{Series: r.series, Sender: d.port(sender), Receiver: d.port(receiver), Status: r.test.Status,
			Figure: rounded(r.test.Figure()), Floor: rounded(r.test.MinGbps), Round: r.test.Round, Rail: rails[device], Sample: r.test.Sample, FlowLabel: r.test.FlowLabel}
		if !r.test.Started.IsZero() {
			data.Started = r.test.Started.Format("2006-01-02 15:04:05 MST")
		}
		if data.Figure != nil {
			data.Shade = shade(*data.Figure, s)
		}
		d.Tests = append(d.Tests, data)
	}
	return kept
}

// railsOf names each device's rail. Devices that were tested against each other make one.
func railsOf(tests []*record.Test) map[string]string {
	joined := map[string]string{}
	root := func(device string) string {
		first := device
		for next, known := joined[device]; known && next != device; next, known = joined[device] {
			device = next
		}
		joined[first] = device
		return device
	}
	for _, test := range tests {
		_, client := record.SplitPort(test.Client)
		_, server := record.SplitPort(test.Server)
		a, b := root(client), root(server)
		joined[a] = b
	}
	members := map[string][]string{}
	for device := range joined {
		members[root(device)] = append(members[root(device)], device)
	}
	rails := map[string]string{}
	for _, devices := range members {
		name := clip(hostlist.Fold(devices), 100)
		for _, device := range devices {
			rails[device] = name
		}
	}
	return rails
}

// detailData holds the record's own ports, and the first of the page's tests in full.
type detailData struct {
	Ports   record.List[record.Port]        `json:"ports"`
	Tests   record.List[transcript]         `json:"tests"`
	Modules record.List[record.ModuleTrend] `json:"modules"`
}

type transcript struct {
	Error  string         `json:"error,omitempty"`
	Incast *record.Incast `json:"incast,omitempty"`
	P99    float64        `json:"p99,omitempty"`
	P999   float64        `json:"p999,omitempty"`
	Max    float64        `json:"max,omitempty"`
	Client transcriptEnd  `json:"client"`
	Server transcriptEnd  `json:"server"`
}

type transcriptEnd struct {
	Port     string            `json:"port"`
	Command  string            `json:"command,omitempty"`
	Output   string            `json:"output,omitempty"`
	Counters map[string]uint64 `json:"counters,omitempty"`
}

// newDetailData takes tests until about room bytes are used.
func newDetailData(rec *record.Record, tests []*record.Test, room int) detailData {
	const framing = 100
	d := detailData{Ports: lists.FlatMap(rec.Hosts, func(host record.Host) []record.Port { return host.Ports }), Modules: rec.Modules}
	for _, test := range tests {
		t := transcript{clip(test.Error, mostOutputBytes), test.Incast, test.LatencyP99Us, test.LatencyP999Us, test.LatencyMaxUs,
			transcriptEnd{test.Client, test.ClientCommand, clip(test.ClientOutput, mostOutputBytes), test.ClientCounters},
			transcriptEnd{test.Server, test.ServerCommand, clip(test.ServerOutput, mostOutputBytes), test.ServerCounters}}
		room -= framing + len(t.Error) + len(t.Client.Command) + len(t.Client.Output) + len(t.Server.Command) + len(t.Server.Output)
		if room < 0 {
			break
		}
		d.Tests = append(d.Tests, t)
	}
	return d
}
