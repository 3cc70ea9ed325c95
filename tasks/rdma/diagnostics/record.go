package diagnostics

import (
	"encoding/json"
	"fmt"
	"strings"

	"rdmarun/internal/text/hostlist"
)

// addRecord stores what the run knows so far.
func (g *gathering) addRecord() {
	g.addJSON("findings.json", "the run's findings so far", g.known.Findings)
	if g.known.Topology != nil {
		g.addJSON("topology.json", "the switches and cables", g.known.Topology)
	}
	var text strings.Builder
	remark := "the commands and output of the tests that did not pass"
	for _, test := range g.known.Tests {
		if text.Len() > g.mostBytes() {
			remark = "cut at max_mb"
			break
		}
		switch {
		case test.Passed():
		case len(test.Members) > 0:
			fmt.Fprintf(&text, "== round %d, %s on %s: %s %s\n-- %s\n%s\n", test.Round, test.Tool, hostlist.Fold(test.Hosts()), test.Status, test.Error, test.ClientCommand, test.ClientOutput)
		default:
			fmt.Fprintf(&text, "== round %d, %s from %s to %s: %s %s\n", test.Round, test.Tool, test.Client, test.Server, test.Status, test.Error)
			fmt.Fprintf(&text, "-- server: %s\n%s\n-- client: %s\n%s\n", test.ServerCommand, test.ServerOutput, test.ClientCommand, test.ClientOutput)
		}
	}
	if text.Len() > 0 {
		g.archive.add([]byte(text.String()), remark, "perftest.txt")
	}
}

func (g *gathering) addJSON(name, remark string, content any) {
	if text, err := json.MarshalIndent(content, "", "  "); err != nil {
		g.archive.note(name, err.Error())
	} else {
		g.archive.add(append(text, '\n'), remark, name)
	}
}
