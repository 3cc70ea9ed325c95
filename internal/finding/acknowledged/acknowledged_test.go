package acknowledged

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

func TestAnEntryMayNameWhatTheFindingDoes(t *testing.T) {
	port := record.Accuse(record.SeverityFail, finding.SwitchLink, []string{"node03/mlx5_2/1"}, "is slow")
	link := record.NewFinding(record.SeverityFail, finding.SwitchLink, "is slow")
	link.SwitchPorts = []record.Attachment{{Switch: "leaf1", SwitchPort: "33"}, {Switch: "spine1", SwitchPort: "2"}}
	cabled := &record.Topology{Attachments: []record.Attachment{{Port: "node03/mlx5_2/1", Switch: "leaf1", SwitchPort: "7"}}}
	for names, want := range map[string][2]bool{
		`ports: "node[01-05]/mlx5_[0-7]"`:                       {true, false},
		`ports: "node09/mlx5_0/1, node[01-05]/mlx5_[2,4]/1"`:    {true, false},
		`ports: "node[01-05]/mlx5_[3-7]"`:                       {false, false},
		`switch_ports: leaf1 port 7`:                            {true, false},
		`switch_ports: leaf1`:                                   {false, false},
		`switch_ports: leaf1 port 33 ↔ spine1 port 2`:           {false, true},
		`switch_ports: leaf2 port 1 → x port 1, leaf1 port 33`:  {false, true},
		`switch_ports: the link from leaf1 port 33 to s port 9`: {false, true},
		`switch_ports: "leaf1:33"`:                              {false, true},
		`switch_ports: "leaf[1-2] port [33-34]"`:                {false, true},
		`switch_ports: leaf1 port 3 ↔ spine1 port 1`:            {false, false},
	} {
		entries, problems := parse(&source.File{Text: "- code: switch_link\n  reason: known\n  until: 2030-01-01\n  " + names})
		if problems.Err() != nil {
			t.Fatal(problems)
		}
		covers := func(f record.Finding) bool {
			return entries.Placed(cabled).Apply([]record.Finding{f})[0].Acknowledged != nil
		}
		if got := [2]bool{covers(port), covers(link)}; got != want {
			t.Errorf("%s covers the port and the link: %v, want %v", names, got, want)
		}
	}
}

func TestWriteKeepsCommentsAndRenews(t *testing.T) {
	const old = "{code: port_down, hosts: n1, reason: cable, until: 2031-01-01}"
	for text, entries := range map[string]int{
		"# ours": 1, "[] # ours\n": 1, "---\n# ours\n": 1, "# ours\n- " + old + "\n": 2, "  - " + old + " # ours\n": 2, "# ours\n[" + old + "]\n": 2,
	} {
		path := filepath.Join(t.TempDir(), "known.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, until := range []string{"2020-01-01", "2030-01-01"} {
			if err := Write(path, []Entry{{Code: finding.Unreachable, Hosts: []string{"n[7-8]"}, Reason: "RMA: #12 " + until, Until: until}}); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
		}
		written, _ := os.ReadFile(path)
		current, expired, problems := Read(path, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC))
		if len(current) != entries || len(expired)+len(problems) > 0 || current[entries-1].Reason != "RMA: #12 2030-01-01" || !strings.Contains(string(written), "# ours") {
			t.Errorf("%q became %q: %v", text, written, problems)
		}
	}
}

func TestWriteRenewsAndAddsAtOnce(t *testing.T) {
	const old = "{code: unreachable, hosts: n1, reason: old, until: 2031-01-01}"
	for _, text := range []string{"", "- " + old + "\n", "[" + old + "]\n"} {
		path := filepath.Join(t.TempDir(), "known.yaml")
		entries := lists.Map([]string{"n1", "n2", "n3", "n2"}, func(host string) Entry {
			return Entry{Code: finding.Unreachable, Hosts: []string{host}, Reason: "new " + host, Until: "2032-01-01"}
		})
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), Write(path, entries)); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		current, _, problems := Read(path, time.Time{})
		if got := lists.Map(current, func(e record.AcknowledgementEntry) string { return e.Reason }); strings.Join(got, ", ") != "new n1, new n2, new n3" || len(problems) > 0 {
			t.Errorf("%q has %q: %v", text, got, problems)
		}
	}
}
