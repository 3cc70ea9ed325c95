package recheck

import (
	"encoding/json"
	"testing"

	"rdmarun/internal/record"
)

func planWithArguments(arguments string) *Plan {
	group := record.HostSettings{Hosts: []string{"n1"}, Arguments: json.RawMessage(arguments), Variables: json.RawMessage("{}")}
	return New(&record.Record{Settings: []record.TaskSettings{{Module: Perftest, Groups: []record.HostSettings{group}}}}, true)
}

func TestASettingThatIsGivenAgainIsNoOverride(t *testing.T) {
	p := planWithArguments(`{"min_gbps": 180}`)
	if !p.Repeats("rdma_perftest_min_gbps", "180") || p.Repeats("rdma_perftest_min_gbps", "1") ||
		p.Repeats("rdma_perftest_qps", "180") || p.Repeats("rdma_check_ignore", "180") {
		t.Error("only min_gbps=180 repeats the report")
	}
}

func TestLeaveToDisturbJobsIsNotTakenFromAReport(t *testing.T) {
	p := planWithArguments(`{"allow_busy": true}`)
	arguments, _, err := p.Settings(p.Tasks()[0], "n1", func(string) (any, bool, error) { return nil, false, nil })
	if _, kept := arguments.Get("allow_busy"); kept || err != nil {
		t.Errorf("kept: %v, error: %v", kept, err)
	}
}
