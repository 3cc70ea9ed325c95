package linkhealth

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Link is one end of a link that is up.
type Link struct {
	// Name is a port's id or a switch port's place. Switch is a host port's, if that is known.
	Name, Switch string
	// Kind is equal for ends of one make and rate, and Seat for those that sit alike in their boxes, and so are cooled alike.
	Kind, Seat string
	Gbps       float64
	// Now is the latest reading, and Watched one from moments before it.
	Now     *record.LinkHealth
	Watched *record.LinkCounts
	Past    Past
	Events  []Event
	Uptime  time.Duration
}

// Past is what earlier runs read of a port and its module. The zero value is no past.
type Past struct {
	// Last is the latest reading of this module in this port, and Steady how long before this run its Downs last rose.
	Last   *record.LinkHealth
	Steady time.Duration
	// First is the module's first sample in this port.
	First record.ModuleSample
	// Norms are those that the port last missed, with whichever module.
	Norms record.Norms
	// Swapped is set if the port had another module.
	Swapped bool
}

// Sign is something that is wrong with a link.
type Sign struct {
	Severity record.Severity
	Code     finding.Code
	Problem  string
	Evidence []string
}

// Suspected is the problem of a link whose errors may be history.
const Suspected = "a bad cable or transceiver is suspected"

// Fold makes one sign of those that one repair of the cable would end.
func Fold(signs []Sign) []Sign {
	return lists.Map(lists.GroupBy(signs, func(s Sign) string {
		if s.Code == finding.CardAlarm || s.Code == finding.ModuleHot {
			return s.Problem
		}
		return ""
	}), func(alike []Sign) Sign {
		alike[0].Evidence = lists.FlatMap(alike, func(s Sign) []string { return s.Evidence })
		return alike[0]
	})
}

// WorstBER is what InfiniBand and Ethernet allow after correction.
const WorstBER = 1e-12

// The margins. Healthy transmitters of one part differ by several dB, and healthy links' raw errors a thousandfold.
const (
	alarmMarginDB, peerMarginDB, pastMarginDB = 1, 6, 3
	alarmMarginC, peerMarginC                 = 5, 20
	// correctableBER is the most that RS(544) is specified for, which corrects 15 symbols in a codeword.
	correctableBER, manySymbols = 2.4e-4, 12
	peerBER, peerBERFactor      = 1e-5, 1000
	pastBER, pastBERFactor      = 1e-6, 100
	// Fewer errors prove no rate, and fewer peers no norm.
	fewErrors, fewPeers = 10, 4
)

// Judge returns each link's signs. It also notes in each reading which of its downs are old, and the norms that it missed.
func Judge(links []*Link) map[*Link][]Sign {
	light := norms(links, func(l *Link) string { return l.Now.Plugged().PartNumber }, func(l *Link) []float64 { return l.sample().RxDBm })
	heat := norms(links, func(l *Link) string { return l.Now.Plugged().PartNumber + " " + l.Seat }, func(l *Link) []float64 { return l.sample().Temperature })
	raw := norms(links, func(l *Link) string { return l.Now.Plugged().PartNumber + " " + l.Kind }, (*Link).rawBER)
	flaps, alarms := flapping(links), cardAlarms(links)
	signs := map[*Link][]Sign{}
	for _, l := range links {
		add := func(code finding.Code, problem string, evidence []string) {
			if len(evidence) > 0 {
				signs[l] = append(signs[l], Sign{record.SeverityWarn, code, problem, lists.Map(evidence, l.about)})
			}
		}
		if evidence := cmp.Or(l.erring(l.Watched, "while it was watched"), l.erring(l.Now.Before, "since the run's first check")); evidence != "" {
			signs[l] = []Sign{{record.SeverityFail, finding.LinkErrors, "the link has bit errors that it cannot correct", []string{l.about(evidence)}}}
		} else {
			add(finding.LinkErrors, Suspected, l.earlierErrors())
		}
		was := l.Past.Norms
		usual := record.Norms{RxDBm: surer(light[l], was.RxDBm), Temperature: surer(heat[l], was.Temperature), RawBER: surer(raw[l], was.RawBER)}
		dim, problem := l.dimness(usual.RxDBm), "the link is near the limit of its error correction"
		if len(dim) > 0 {
			problem = "the light in its module is out of range"
		}
		add(finding.LinkMarginal, problem, slices.Concat(dim, l.strain(usual.RawBER), l.logged(CableError)))
		add(finding.ModuleHot, "its module runs hot", l.heat(usual.Temperature))
		add(finding.LinkFlapping, "the link keeps going down", flaps[l])
		if len(signs[l]) > 0 {
			l.Now.Norms = usual
		}
		signs[l] = append(signs[l], alarms[l]...)
	}
	return signs
}

func (l *Link) about(evidence string) string {
	if module := l.Now.Plugged().String(); module != "" {
		return fmt.Sprintf("%s (module %s): %s", l.Name, module, evidence)
	}
	return l.Name + ": " + evidence
}

func (l *Link) sample() record.ModuleSample { return l.Now.Sample(record.RunRef{}, l.Name) }

// rawBER leaves out the first minute, in which the link's training weighs too much.
func (l *Link) rawBER() []float64 {
	if l.Now.RawBER == 0 || l.Now.Minutes > 0 && l.Now.Minutes < 1 {
		return nil
	}
	return []float64{l.Now.RawBER}
}

// norms returns the median of each link's group, where that is large enough.
func norms(links []*Link, group func(*Link) string, value func(*Link) []float64) map[*Link]record.Norm {
	usual := map[*Link]record.Norm{}
	for _, peers := range lists.GroupBy(links, group) {
		if values := lists.FlatMap(peers, value); len(values) >= fewPeers {
			norm := record.Norm{Value: lists.Median(values, lists.Self[float64]), Peers: len(values)}
			for _, l := range peers {
				usual[l] = norm
			}
		}
	}
	return usual
}

// surer keeps the few links of a recheck, which may all be bad, from being their own norm.
func surer(now, earlier record.Norm) record.Norm {
	if earlier.Peers > now.Peers {
		return earlier
	}
	return now
}

// erring tells of the errors since an earlier reading, if they are too many. A link that was down in between had some as it trained.
func (l *Link) erring(then *record.LinkCounts, when string) string {
	const clockStep = 0.1 // minutes
	if then == nil || l.Gbps == 0 || l.Now.Minutes < then.Minutes || l.Now.Downs != then.Downs || l.Now.Errors < then.Errors+fewErrors {
		return ""
	}
	errors := l.Now.Errors - then.Errors
	if rate := float64(errors) / (l.Gbps * 1e9 * 60 * (l.Now.Minutes - then.Minutes + clockStep)); rate > WorstBER {
		return fmt.Sprintf("%d errors were left after correction %s, a rate of %.0e or more (%.0e since the counters were cleared); the limit is %.0e",
			errors, when, rate, l.Now.BER(), WorstBER)
	}
	return ""
}

// earlierErrors may be history.
func (l *Link) earlierErrors() []string {
	if l.Now.BER() > WorstBER {
		return []string{fmt.Sprintf("a bit error rate of %.0e after correction, since its counters were cleared; the limit is %.0e", l.Now.BER(), WorstBER)}
	}
	if evidence := l.erring(l.Past.Last.Counts(), "since the previous run"); evidence != "" {
		return []string{evidence}
	}
	return nil
}

func (l *Link) dimness(usual record.Norm) (evidence []string) {
	module := l.Now.Plugged()
	for i, r := range []record.Reading{module.RxPower, module.TxPower} {
		verb := [...]string{"receives", "sends"}[i]
		for _, value := range lists.Distinct(r.Lit()) {
			if r.Low < r.High && (value <= r.Low+alarmMarginDB || value > r.High) {
				evidence = append(evidence, fmt.Sprintf("lane %d %s %g dBm; the module's alarms are at %g and %g dBm", slices.Index(r.Values, value)+1, verb, value, r.Low, r.High))
			}
		}
	}
	for _, weakest := range l.sample().RxDBm {
		lane := fmt.Sprintf("lane %d receives %g dBm", slices.Index(module.RxPower.Values, weakest)+1, weakest)
		if usual.Peers > 0 && weakest <= usual.Value-peerMarginDB {
			evidence = append(evidence, fmt.Sprintf("%s, where the weakest lane of such modules has about %g dBm", lane, usual.Value))
		}
		if first := l.Past.First; len(first.RxDBm) > 0 && weakest <= first.RxDBm[0]-pastMarginDB {
			evidence = append(evidence, fmt.Sprintf("%s, where the weakest had %g dBm on %s", lane, first.RxDBm[0], first.Run.Started.Format(time.DateOnly)))
		}
	}
	return evidence
}

// strain tells how hard the error correction has to work.
func (l *Link) strain(usual record.Norm) (evidence []string) {
	for _, raw := range l.rawBER() {
		switch first := l.Past.First; {
		case raw > correctableBER:
			evidence = append(evidence, fmt.Sprintf("the raw bit error rate is %.0e; correction is specified up to %.1e", raw, correctableBER))
		case usual.Peers > 0 && raw > max(peerBER, peerBERFactor*usual.Value):
			evidence = append(evidence, fmt.Sprintf("the raw bit error rate is %.0e, where such links have about %.0e", raw, usual.Value))
		case first.RawBER > 0 && raw > max(pastBER, pastBERFactor*first.RawBER):
			evidence = append(evidence, fmt.Sprintf("the raw bit error rate is %.0e, and was %.0e on %s", raw, first.RawBER, first.Run.Started.Format(time.DateOnly)))
		}
	}
	var codewords uint64
	for symbols, count := range l.Now.FECHistogram {
		if symbols >= manySymbols {
			codewords += count
		}
	}
	if codewords >= fewErrors {
		evidence = append(evidence, fmt.Sprintf("%d codewords had %d to %d wrong symbols, and 15 can be corrected", codewords, manySymbols, slices.Max(slices.Collect(maps.Keys(l.Now.FECHistogram)))))
	}
	return evidence
}

func (l *Link) heat(usual record.Norm) (evidence []string) {
	switch r := l.Now.Plugged().Temperature; {
	case len(r.Values) == 0:
	case r.Low < r.High && r.Values[0] >= r.High-alarmMarginC:
		return []string{fmt.Sprintf("it is at %g °C, and its alarm at %g °C", r.Values[0], r.High)}
	case usual.Peers > 0 && r.Values[0] >= usual.Value+peerMarginC:
		return []string{fmt.Sprintf("it is at %g °C, where such modules are at about %g °C", r.Values[0], usual.Value)}
	}
	return nil
}

// current returns the recent events of a topic. To replug a cable ends those of its link.
func (l *Link) current(topic Topic) (events []Event) {
	for _, e := range l.Events {
		if e.Topic == Replugged && (topic == LinkDown || topic == CableError) {
			events = nil
		} else if e.Topic == topic && e.Recent() {
			events = append(events, e)
		}
	}
	return events
}

func (l *Link) logged(topic Topic) []string {
	events := l.current(topic)
	if len(events) == 0 {
		return nil
	}
	last := events[len(events)-1]
	return []string{fmt.Sprintf("%.0f minutes ago the kernel logged: %s", max(last.Age.Minutes(), 0), last.Text)}
}

// cardAlarms only notes a lack of power where half the cards claim it: many healthy servers do not tell the card what the slot can give.
func cardAlarms(links []*Link) map[*Link][]Sign {
	power := func(l *Link) int { return slices.IndexFunc(l.Events, func(e Event) bool { return e.Topic == Power }) }
	signs := map[*Link][]Sign{}
	for _, peers := range lists.GroupBy(links, func(l *Link) string { return l.Kind + " " + l.Seat }) {
		severity := record.SeverityInfo
		if 2*lists.Count(peers, func(l *Link) bool { return power(l) >= 0 }) < len(peers) {
			severity = record.SeverityWarn
		}
		for _, l := range peers {
			add := func(severity record.Severity, problem string, evidence []string) {
				if len(evidence) > 0 {
					signs[l] = append(signs[l], Sign{severity, finding.CardAlarm, problem, []string{l.Name + ": " + evidence[0]}})
				}
			}
			add(record.SeverityWarn, "the driver reported a fatal error of the card", l.logged(Fatal))
			add(record.SeverityWarn, "the driver reported that the card or its module overheated", l.logged(Heat))
			if i := power(l); i >= 0 {
				add(severity, "the driver reported that the slot gives too little power", []string{l.Events[i].Text})
			}
		}
	}
	return signs
}
