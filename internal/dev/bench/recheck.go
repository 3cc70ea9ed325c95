package main

import (
	"fmt"
	"io"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/report/runs"
)

const recheckFlag = "recheck-hosts"

// recheckData takes up what faultyNights left open, finds partners for it, and judges a night on which all is repaired.
func recheckData(hosts int, dir string, log io.Writer) error {
	lap := stopwatch(log, "recheck")
	folder, err := runs.Existing(dir)
	if err != nil {
		return err
	}
	status, _, err := folder.Status()
	if err != nil {
		return err
	}
	reports := map[string]*record.Record{}
	for _, id := range recheck.Runs(status) {
		if reports[id], err = folder.Read(id); err != nil {
			return err
		}
	}
	lap("reading")
	plan := recheck.OfFolder(status, reports, nil, false)
	plan.Inventory = lists.Map(plan.Earlier.Hosts, func(host record.Host) string { return host.Name })
	targets := plan.Reachable()
	now := &record.Record{Recheck: plan.Begin(targets)}
	lap("planning")
	needs := plan.Needs(now.Recheck, targets, nil)
	lap("ranking partners")
	testData(now, record.Baselines{}, hosts, nil)
	now.Topology = plan.Earlier.Topology
	lap("testing")
	judged := plan.Judge(now, targets, record.Baselines{})
	lap("judging")
	fixed := lists.Count(judged.Ports, func(port record.RecheckedPort) bool { return port.Outcome == record.OutcomeFixed })
	if fixed == 0 || fixed != len(now.Recheck.Ports) || len(needs) == 0 {
		return fmt.Errorf("the recheck found %d of %d ports fixed, with %d sets of partners", fixed, len(now.Recheck.Ports), len(needs))
	}
	return nil
}
