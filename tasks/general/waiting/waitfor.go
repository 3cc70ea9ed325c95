package waiting

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type waitForArgs struct {
	Host    string   `arg:"host" default:"127.0.0.1" doc:"The name or address that has the port, as the host sees it."`
	Port    int      `arg:"port" min:"1" max:"65535" doc:"A TCP port."`
	Path    string   `arg:"path" doc:"A file."`
	State   string   `arg:"state" default:"started" choices:"started,present,stopped,absent,drained" doc:"started and present wait for the port or file to be there, stopped and absent for it to be gone, and drained for the port to have no connections."`
	Search  string   `arg:"search_regex" doc:"A pattern to find in the file's last 8 MiB, or in what the port says first. ^ and $ match at each line. It cannot look ahead, behind or back."`
	Timeout int      `arg:"timeout,seconds" default:"300" min:"0" doc:"Seconds to wait, delay included. With neither port nor path, the task waits this long and succeeds."`
	Exclude []string `arg:"exclude_hosts" doc:"Clients whose connections drained does not count."`
	Active  []string `arg:"active_connection_states" default:"ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT" choices:"ESTABLISHED,SYN_SENT,SYN_RECV,FIN_WAIT1,FIN_WAIT2,TIME_WAIT,CLOSE,CLOSE_WAIT,LAST_ACK,LISTEN,CLOSING" doc:"The states of the connections that drained counts."`
	Message string   `arg:"msg" doc:"The error to give if the time runs out."`
	Polling
}

var hostName = regexp.MustCompile(`^[\w:][\w.:%-]*$`)

func (a waitForArgs) Validate() error {
	switch {
	case a.Port != 0 && a.Path != "":
		return errors.New("give port or path, not both")
	case a.Port == 0 && (a.State == "drained" || a.State == "stopped" && a.Path != ""):
		return fmt.Errorf("state: %s is for a port", a.State)
	case len(a.Exclude) > 0 && a.State != "drained":
		return errors.New("exclude_hosts is for state: drained")
	case a.Search != "" && (a.Port == 0 && a.Path == "" || a.State == "drained" || a.Port != 0 && a.wantsGone()):
		return errors.New("search_regex needs a path, or a port that is to be started")
	}
	for _, name := range append([]string{a.Host}, a.Exclude...) {
		if !hostName.MatchString(name) {
			return fmt.Errorf("%q is not a host name or an address", name)
		}
	}
	if _, err := regexp.Compile(a.Search); err != nil {
		return fmt.Errorf("search_regex: %w", err)
	}
	return nil
}

func (a waitForArgs) wantsGone() bool { return a.State == "stopped" || a.State == "absent" }

func waitForModule() *module.Module {
	return module.New(module.Info{
		Name:    "wait_for",
		Summary: "Wait for a port, a file, or some time.",
		Details: "A port of the host itself is looked up in /proc/net/tcp and not connected to, so a perftest server, which accepts only once, is not spent. " +
			"For another machine's port, or with search_regex, the host connects, which takes bash or nc. " +
			"It is skipped in check mode, and returns elapsed, state, port, path, search_regex, match_groups and match_groupdict.",
		Example: `- wait_for:
    path: /sys/class/infiniband/mlx5_0/ports/1/state
    search_regex: ACTIVE
    timeout: 120`,
	}, func(_ context.Context, host *module.Host, args waitForArgs) (module.Plan, error) {
		return waitPlan(func(ctx context.Context, result *module.Result) error { return args.wait(ctx, host, result) }), nil
	})
}

// observation is one look at a port or file.
type observation struct {
	there bool
	text  string
}

func (a waitForArgs) wait(ctx context.Context, host *module.Host, result *module.Result) error {
	a.describe(result)
	if a.Port == 0 && a.Path == "" {
		return clock.Sleep(ctx, clock.Seconds(a.Delay+a.Timeout))
	}
	if err := host.Expand(ctx, &a.Path); err != nil {
		return err
	}
	look, pattern := a.lookAtPort, regexp.MustCompile("(?m)"+a.Search)
	if a.Path != "" {
		look = a.lookAtPath
	}
	err := a.poll(ctx, time.Now().Add(clock.Seconds(a.Timeout)), func(ctx context.Context) (bool, error) {
		seen, err := look(ctx, host)
		match := pattern.FindStringSubmatchIndex(seen.text)
		found := seen.there && match != nil
		if found {
			setGroups(result, pattern, seen.text, match)
		}
		return err == nil && found != (a.wantsGone() || a.State == "drained"), err
	})
	if errors.Is(err, errTimeout) {
		return errors.New(cmp.Or(a.Message, "Timeout when waiting for "+a.awaited()))
	}
	if err != nil || a.Path == "" || a.wantsGone() {
		return err
	}
	view, err := hostfile.Survey{Paths: []string{a.Path}}.Run(ctx, host)
	if err == nil {
		view.At(a.Path).Report(result)
	}
	return err
}

func (a waitForArgs) describe(result *module.Result) {
	result.Set("state", a.State)
	result.Set("port", value.OrNull(a.Port))
	result.Set("path", value.OrNull(a.Path))
	result.Set("search_regex", value.OrNull(a.Search))
	result.Set("match_groups", []any{})
	result.Set("match_groupdict", value.NewDict())
}

func (a waitForArgs) address() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

func (a waitForArgs) awaited() string {
	subject := cmp.Or(a.Path, a.address())
	switch {
	case a.Search != "":
		subject = "search string " + a.Search + " in " + subject
	case a.Path != "" && !a.wantsGone():
		subject = "file " + subject
	}
	switch {
	case a.State == "drained":
		return subject + " to drain"
	case a.wantsGone() && a.Path != "":
		return subject + " to be absent."
	case a.wantsGone():
		return subject + " to stop."
	}
	return subject
}

func setGroups(result *module.Result, pattern *regexp.Regexp, text string, match []int) {
	groups, named := []any{}, value.NewDict()
	for i, name := range pattern.SubexpNames()[1:] {
		var group any
		if start, end := match[2*i+2], match[2*i+3]; start >= 0 {
			group = text[start:end]
		}
		if groups = append(groups, group); name != "" {
			named.Set(name, group)
		}
	}
	result.Set("match_groups", groups)
	result.Set("match_groupdict", named)
}

//go:embed file.sh
var lookAtFile script.File

func (a waitForArgs) lookAtPath(ctx context.Context, host *module.Host) (observation, error) {
	said, err := script.Ask(ctx, host, "looking at "+a.Path, lookAtFile.With("file", script.Operand(a.Path), "search", a.Search))
	return observation{said.Has("content"), said.Text("content")}, err
}
