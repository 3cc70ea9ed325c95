package record

import "testing"

func TestAFaultOfHostsIsNotRepeatedForTheirPorts(t *testing.T) {
	onPortOf := func(host string) Finding {
		return Finding{Severity: SeverityFail, Code: "memlock_low", Hosts: []string{host}, Ports: []string{host + "/d/1"}}
	}
	for name, c := range map[string]struct {
		severity Severity
		hosts    []string
		want     int
	}{
		"one host":              {SeverityWarn, []string{"a"}, 2},
		"both hosts":            {SeverityFail, []string{"a", "b"}, 1},
		"only a warning so far": {SeverityWarn, []string{"a", "b"}, 3},
	} {
		var rec Record
		rec.Learn(Update{Findings: []Finding{{Severity: c.severity, Code: "memlock_low", Hosts: c.hosts}}})
		rec.Learn(Update{Findings: []Finding{onPortOf("a"), onPortOf("b")}})
		if len(rec.Findings) != c.want {
			t.Errorf("%s: %+v", name, rec.Findings)
		}
	}
}
