package opensm

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/tasks/host/sysroot"
	"rdmarun/transport"
)

// manager is a subnet manager as sminfo shows it. One that did not answer has no state.
type manager struct {
	guid, state string
	priority    int
}

var (
	sminfoLine = regexp.MustCompile(`sm guid (0x[0-9a-f]+), activity count \d+ priority (\d+) state \d+ SMINFO_(\w+)`)
	routedLine = regexp.MustCompile(`(\S+) tables configured on all switches`)
	startLine  = regexp.MustCompile(`-> OpenSM \d`)
)

func parseManager(said string) manager {
	match := sminfoLine.FindStringSubmatch(said)
	if match == nil {
		return manager{}
	}
	guid, _ := number(match[1])
	rank, _ := strconv.Atoi(match[2]) // It is digits.
	return manager{guid: fmt.Sprintf("0x%016x", guid), priority: rank, state: strings.ToLower(match[3])}
}

// election is how one instance stands.
type election struct {
	port        sysfs.Port
	unit        unit
	own, master manager
	// listed counts the managers that the master knows. It tells none until it has set the fabric up.
	listed int
	// engine made the routes, and lastError was logged, since the instance last started.
	engine, lastError string
}

func (e *election) readLog(log string) {
	for line := range strings.Lines(log) {
		if match := routedLine.FindStringSubmatch(line); match != nil {
			e.engine = match[1]
		} else if startLine.MatchString(line) {
			// An instance that keeps failing is always just starting, so its error stays.
			e.engine = ""
		} else if _, message, ok := strings.Cut(line, "-> "); ok && strings.Contains(message, "ERR") {
			e.lastError = strings.TrimSpace(message)
		}
	}
}

// joining is true until the instance stands by, or has set the fabric up as its master.
func (e *election) joining() bool {
	return e.port.Linked() && e.unit.running() && e.own.state != "standby" && (e.own.state != "master" || e.listed == 0)
}

func (e *election) obstacle() string {
	var problem string
	switch on := "OpenSM on " + e.port.String(); {
	case !e.port.Linked():
		return e.port.Obstacle()
	case !e.unit.running():
		problem = fmt.Sprintf("%s does not stay up (see journalctl -u %s)", on, unitName(e.port.GUID))
	case e.own.state == "":
		problem = on + " does not answer sminfo"
	case e.own.state != "master" && e.own.state != "standby":
		problem = fmt.Sprintf("%s is neither master nor standby, but in the state %s", on, e.own.state)
	case !e.port.Active():
		problem = fmt.Sprintf("%s is %s, but the port is %s, not ACTIVE", on, e.own.state, e.port.State)
	case e.master.state != "master":
		problem = fmt.Sprintf("%s is %s, and no master answers", on, e.own.state)
	case e.own.state == "master" && e.master.guid != e.own.guid:
		problem = fmt.Sprintf("%s and %s are both master; they must have the same sm_key", on, e.master.guid)
	case e.own.priority > e.master.priority:
		problem = fmt.Sprintf("%s has priority %d, but the master %s, with %d, does not hand over; they must have the same sm_key",
			on, e.own.priority, e.master.guid, e.master.priority)
	case e.listed == 0:
		problem = fmt.Sprintf("%s is %s, but the master has not finished setting the fabric up: it does not answer saquery", on, e.own.state)
	case e.listed == 1 && e.own.state == "standby":
		problem = on + " stands by, but the master does not know of it"
	default:
		return ""
	}
	if e.lastError != "" {
		problem += fmt.Sprintf(". The last error in %s is %.300s", logPath(e.port.GUID), e.lastError)
	}
	return problem
}

//go:embed election.sh
var electionScript script.File

func (t *opensmTask) observeElections(ctx context.Context) ([]election, error) {
	var text strings.Builder
	text.WriteString(sysfs.Functions.Text() + electionScript.With("m_key", t.Options["m_key"]))
	for _, p := range t.chosen {
		text.WriteString(transport.Quote("ask_instance", p.GUID, p.Device, p.Number, unitName(p.GUID), logPath(p.GUID)) + "\n")
	}
	said, err := sysroot.Ask(ctx, t.host, "asking the subnet managers", text.String()+"exit 0")
	if err != nil {
		return nil, err
	}
	ports := sysfs.ParsePorts(said)
	elections := make([]election, len(t.chosen))
	for i, p := range t.chosen {
		own := said.Under(p.GUID + "/")
		elections[i] = election{
			port: sysfs.Refresh(p, ports), unit: script.Pairs(own.Text("unit"), "="),
			own: parseManager(own.Text("own")), master: parseManager(own.Text("master")), listed: strings.Count(own.Text("listed"), "EndPortLid"),
		}
		elections[i].readLog(own.Text("log"))
	}
	return elections, nil
}

// awaitMaster calls joined once no instance is still joining, since what else is amiss may be another host's to fix.
func (t *opensmTask) awaitMaster(ctx context.Context, result *module.Result, joined func()) error {
	var elections []election
	err := converge.Verify(ctx, t.host, t.Timeout, result, func() (obstacles []string, err error) {
		elections, err = t.observeElections(ctx)
		if !slices.ContainsFunc(elections, func(e election) bool { return e.joining() }) {
			joined()
		}
		for _, e := range elections {
			if obstacle := e.obstacle(); obstacle != "" {
				obstacles = append(obstacles, obstacle)
			}
		}
		return obstacles, err
	})
	instances := []any{}
	for _, e := range elections {
		var engine any
		if e.own.state == "master" && e.engine != "" {
			engine = e.engine
			if len(t.RoutingEngine) > 0 && !slices.Contains(t.RoutingEngine, e.engine) {
				result.Warnings = append(result.Warnings, fmt.Sprintf("OpenSM on %s fell back to %s, since %s cannot route this fabric; %s says why",
					e.port, e.engine, strings.Join(t.RoutingEngine, " or "), logPath(e.port.GUID)))
			}
		}
		instances = append(instances, value.NewDict(
			"port", e.port.String(), "guid", e.port.GUID, "state", e.own.state, "master_guid", e.master.guid,
			"routing_engine", engine, "service", unitName(e.port.GUID), "log", logPath(e.port.GUID),
		))
	}
	result.Set("instances", instances)
	return err
}
