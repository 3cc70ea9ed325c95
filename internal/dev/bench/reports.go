package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const faultyFlag = "faulty-hosts"

func faultyFolder(hosts int) string { return fmt.Sprint("faulty-", hosts) }

// reports measures nights with very many findings, and then the commands that read their folder.
func (b *bench) reports(ctx context.Context) (rows []row, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	counts := b.dataSizes()
	var spent [2][]costs
	for size, hosts := range counts {
		works := folderWorks(self, b.rdmarun, hosts)
		spent[size] = make([]costs, len(works))
		for i, work := range works {
			// The shell checks the exit code, and keeps a large output out of this process.
			script := fmt.Sprintf(`"$@" >/dev/null; [ $? = %d ]`, work.exit)
			if err := b.measure(ctx, fmt.Sprint(work.title, ", ", hosts), exec.Command("sh", append([]string{"-c", script, "sh"}, work.args...)...), &spent[size][i]); err != nil {
				return nil, err
			}
		}
		if err := os.RemoveAll(b.path(faultyFolder(hosts))); err != nil {
			return nil, err
		}
	}
	for i, work := range folderWorks(self, b.rdmarun, counts[0]) {
		title := fmt.Sprintf("%s, from %d to %d faulty hosts", work.title, counts[0], counts[1])
		rows = append(rows, growth(title, float64(counts[1])/float64(counts[0]), spent[0][i], spent[1][i])...)
	}
	return rows, nil
}

type folderWork struct {
	title string
	exit  int
	args  []string
}

func folderWorks(self, rdmarun string, hosts int) []folderWork {
	dir := faultyFolder(hosts)
	latest := filepath.Join(dir, "latest")
	works := []folderWork{
		{"Three nights", 0, []string{self, "-" + faultyFlag, fmt.Sprint(hosts)}},
		{"`status`", 3, []string{rdmarun, "status", "--report-dir", dir}},
		{"`diff`", 3, []string{rdmarun, "diff", filepath.Join(dir, "2026-01-01T020000Z"), latest}},
		{"Planning and judging a recheck", 0, []string{self, "-" + recheckFlag, fmt.Sprint(hosts)}},
		{"`acknowledge`", 0, append([]string{rdmarun, "acknowledge", "--report-dir", dir, "--until", "7d", "--reason", "ticket"}, faultyNight(3, hosts).slow...)},
	}
	for _, format := range []string{"html", "csv", "junit", "prom", "md"} {
		works = append(works, folderWork{"`report --format " + format + "`", 0, []string{rdmarun, "report", latest, "--format", format}})
	}
	return works
}

// faultyNights leaves a healthy night, a faulty one, and one in which half of the faults are fixed and some acknowledged.
func faultyNights(hosts int, dir string, log io.Writer) error {
	for _, n := range []night{{number: 1, hosts: hosts}, faultyNight(2, hosts), faultyNight(3, hosts)} {
		if err := n.run(dir, log); err != nil {
			return err
		}
	}
	return nil
}

// faultyNight has a finding for each of many ports, and one finding for very many. They are scattered, so that their names do not fold.
func faultyNight(number, hosts int) night {
	n := night{number: number, hosts: hosts, checked: record.Update{Topology: &record.Topology{}}}
	chance, slow := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	var outdated []string
	for i := range hosts {
		for rail, port := range dataHost(i).Ports {
			id := port.ID()
			n.checked.Topology.Attachments = append(n.checked.Topology.Attachments, record.Attachment{Port: id, Switch: leafOf(i, rail), SwitchPort: fmt.Sprint(i%hostsASwitch + 1)})
			switch lot := chance.IntN(80); {
			case number == 3 && i%2 == 1:
			case lot < 2:
				slow[id] = true
			case lot < 10:
				n.checked.Findings = append(n.checked.Findings, record.Accuse(record.SeverityWarn, finding.LinkErrors, []string{id}, fmt.Sprint("the link has ", i, " errors"), "symbol_error rose"))
			case lot < 30:
				outdated = append(outdated, id)
			}
		}
	}
	n.slow = slices.Sorted(maps.Keys(slow))
	n.checked.Findings = append(n.checked.Findings, record.Accuse(record.SeverityWarn, finding.FirmwareMismatch, outdated, "the card has other firmware than its peers"))
	if number == 3 {
		acknowledge := func(code finding.Code, ports []string) {
			for _, port := range ports {
				n.acknowledged = append(n.acknowledged, record.AcknowledgementEntry{Code: code, Reason: "ticket for " + port, Until: "2099-01-01", Names: lists.Set([]string{port})})
			}
		}
		acknowledge(finding.LowBandwidth, n.slow[:len(n.slow)/2])
		acknowledge(finding.FirmwareMismatch, outdated[:len(outdated)/20])
	}
	return n
}
