package recheck

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/playbooks/builtin"
	"rdmarun/tasks/rdma/perftest"
)

// sessionAfter follows a run in which n1 was tested with these arguments.
func sessionAfter(t *testing.T, arguments string, given ...string) *session {
	t.Helper()
	group := record.HostSettings{Hosts: []string{"n1"}}
	latency, err := builtin.LatencyArguments()
	if err := cmp.Or(err, json.Unmarshal([]byte(arguments), &group.Arguments)); err != nil {
		t.Fatal(err)
	}
	earlier := &record.Record{Settings: []record.TaskSettings{{Module: perftest.Name, Groups: []record.HostSettings{group}}}}
	return &session{plan: &recheck.Plan{Given: given}, tasks: tasksOf(earlier), latencyArguments: latency}
}

func TestASettingThatIsGivenAgainIsNoOverride(t *testing.T) {
	s := sessionAfter(t, `{"min_gbps": 180}`)
	if !s.repeats("rdma_perftest_min_gbps", "180") || s.repeats("rdma_perftest_min_gbps", "1") ||
		s.repeats("rdma_perftest_qps", "180") || s.repeats("rdma_check_ignore", "180") {
		t.Error("only min_gbps=180 repeats the report")
	}
}

// variables are a host's, whether from the inventory or from -e.
type variables struct {
	module.Variables
	values *value.Dict
}

func (v variables) Lookup(name string) (any, bool, error) {
	found, defined := v.values.Get(name)
	return found, defined, nil
}

func TestWhereEachSettingComesFrom(t *testing.T) {
	for name, c := range map[string]struct {
		stored, host, variables, given, want string
	}{
		"the report, not the inventory":   {`{"qps": 3}`, "n1", "{rdma_perftest_qps: 8, rdma_perftest_mtu: 512}", "", `{"qps":3}`},
		"the user, not the report":        {`{"qps": 3}`, "n1", "rdma_perftest_qps: 8", "rdma_perftest_qps", `{"qps":8}`},
		"no leave to disturb jobs":        {`{"allow_busy": true, "fatal": true}`, "n1", "{}", "", `{}`},
		"this run's lock":                 {`{"lock": true}`, "n1", "rdma_perftest_lock: false", "", `{"lock":false}`},
		"a size replaces the sizes":       {`{"sizes": [4096]}`, "n1", "rdma_perftest_size: 64K", "rdma_perftest_size", `{"sizes":null,"size":"64K"}`},
		"latency keeps its size":          {`{"size": 2, "tool": "ib_write_lat"}`, "n1", "rdma_perftest_size: 64K", "rdma_perftest_size", `{"size":2,"tool":"ib_write_lat"}`},
		"a new partner has its own":       {`{"devices": "a", "qps": 3}`, "n2", "{rdma_perftest_devices: b, rdma_perftest_qps: 8}", "", `{"devices":"b","qps":3}`},
		"a secret is given again":         {`{"extra_args": "********"}`, "n1", "rdma_perftest_extra_args: -F", "", `{"extra_args":"-F"}`},
		"or else the secret is asked for": {`{"extra_args": "********"}`, "n1", "{}", "", "give it with -e"},
	} {
		s := sessionAfter(t, c.stored, strings.Fields(c.given)...)
		host := &module.Host{Name: c.host, Variables: variables{values: moduletest.YAML(t, c.variables)}}
		member, err := memberOf[perftest.Arguments](s, s.tasks[0], host)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && value.JSON(member.Given, "") != c.want {
			t.Errorf("%s: got %v, %v", name, value.JSON(member.Given, ""), err)
		}
	}
}
