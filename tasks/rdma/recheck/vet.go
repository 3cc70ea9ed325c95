package recheck

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/rdma/cabling"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/topology"
)

// harmless lists perftest's long flags that name no file. Its short ones never do.
var harmless = strings.Fields(`--report_gbits --disable_pcie_relaxed --cpu_util --ipv6 --ipv6-addr --use_hugepages --tclass --flow_label
	--hop_limit --pkey_index --retry_count --use_cuda --use_cuda_bus_id --use_cuda_dmabuf --use_rocm --use_rocm_dmabuf --mr_per_qp
	--recv_post_list --rate_limit --rate_units --rate_limit_type --burst_size --odp --use-srq --use_old_post_send --perform_warm_up
	--inline_recv --write_with_imm --force-link --latency_gap --wait_destroy --dont_xchg_versions --use-null-mr`)

// Vet refuses the settings that would let a report, which anyone may have written,
// choose a file for root on the hosts or for rdmarun here. The user can give them again.
func Vet(p *recheck.Plan) error {
	for _, task := range p.Earlier.Settings {
		for _, group := range task.Groups {
			for name := range group.Variables {
				if !slices.Contains(validation.VariableNames(), name) {
					return fmt.Errorf("the settings of %s have the variable %q, which no run records", task.Module, name)
				}
			}
			if err := vetArguments(group.Arguments, p.Given); err != nil {
				return err
			}
		}
	}
	return nil
}

func vetArguments(arguments record.Values, given []string) error {
	if plan := value.Text(valueOf(arguments["plan"])); valueOf(arguments["plan"]) != nil && plan != "" && plan != record.Withheld && !slices.Contains(cabling.Extensions(), strings.ToLower(filepath.Ext(plan))) && !slices.Contains(given, topology.Name+"_plan") {
		return fmt.Errorf("a report may name only a file of the kinds %s as the cabling plan, not %q: if that is intended, give it with --plan", strings.Join(cabling.Extensions(), ", "), plan)
	}
	extra := valueOf(arguments["extra_args"])
	if extra == nil || extra == record.Withheld || slices.Contains(given, perftest.Name+"_extra_args") {
		return nil
	}
	options, err := tool.DecodeOptions(extra)
	if err != nil {
		return fmt.Errorf("extra_args: %w", err)
	}
	for _, option := range options {
		if strings.HasPrefix(option.Flag, "--") && !slices.Contains(harmless, option.Flag) {
			return fmt.Errorf("extra_args has %s, which is not taken from a report since it may name a file: if it is intended, give all the flags with -e %s_extra_args=FLAGS", option.Flag, perftest.Name)
		}
	}
	return nil
}
