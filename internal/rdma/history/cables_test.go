package history

import (
	"slices"
	"testing"

	"rdmarun/internal/record"
)

func TestAPortThatIsDownKeepsItsLastSwitchPort(t *testing.T) {
	cable := record.Attachment{Port: "n1/d0/1", Switch: "leaf2", SwitchPort: "3"}
	h := &History{Hosts: map[string]*knownHost{"n1": {Cables: map[string]record.Attachment{cable.Port: cable}}}}
	rec := &record.Record{Findings: []record.Finding{{Code: "port_down", Ports: []string{cable.Port, "n2/d0/1"}}}}
	h.locate(rec)
	h.locate(rec)
	if f := rec.Findings[0]; !slices.Equal(f.SwitchPorts, []record.Attachment{cable}) || len(f.Evidence) != 1 {
		t.Errorf("got %+v", f)
	}
}
