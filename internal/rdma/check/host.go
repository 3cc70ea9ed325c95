package check

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

func (q *checker) checkMemlock() {
	// The kernel's default of 8 MiB carries a test. Real jobs need far more, but
	// often take their limit from a scheduler rather than from a login.
	const forTests, forJobs = 8 << 10, 1 << 20
	const fix = "Put `* - memlock unlimited` in /etc/security/limits.d, and LimitMEMLOCK=infinity in the units that start jobs."
	for _, host := range q.equipped() {
		if host.System.memlockKiB == nil {
			q.unknown(host.Name, "memlock", "the shell has no ulimit -l")
			continue
		}
		limit := *host.System.memlockKiB
		w := wording{code: "memlock_low", fix: fix}
		switch {
		case limit < forTests && !host.System.locksFreely:
			w.severity, w.summary = fail, "only %.0f KiB may be locked, too little to register RDMA buffers"
		case limit < forTests:
			w.severity, w.summary = warn, "memlock is %.0f KiB; root is exempt, but other users are suspected to have the same limit"
		case limit < forJobs && !host.System.locksFreely:
			w.severity, w.summary = info, "memlock is %.0f KiB in a login: enough for a test, but not for jobs started from one"
		default:
			continue
		}
		w.summary = fmt.Sprintf(w.summary, limit)
		q.blameHost(host, w, fmt.Sprintf("ulimit -l gives %.0f", limit))
	}
}

// checkGovernors passes over hosts without cpufreq, where firmware or a hypervisor sets the clock.
func (q *checker) checkGovernors() {
	const best = "performance"
	governor := func(host *Host) string {
		if others := lists.Filter(host.System.governors, func(name string) bool { return name != best }); len(others) > 0 {
			return strings.Join(others, " and ")
		}
		return strings.Join(host.System.governors, "")
	}
	hosts := q.equipped()
	usual := count(hosts, governor).usual()
	for _, host := range hosts {
		own := governor(host)
		if own == "" || own == best {
			continue
		}
		w := wording{
			info, "cpu_governor", "the CPU governor is " + own + ", which may add latency",
			"Run cpupower frequency-set -g performance, and make it last with rdma_tune or tuned.",
		}
		// Under these drivers powersave follows the load. Under others it holds the lowest clock.
		follows := host.System.scalingDriver == "intel_pstate" || host.System.scalingDriver == "amd-pstate-epp"
		switch {
		case slices.Contains(host.System.governors, "powersave") && !follows:
			w.severity, w.summary = warn, "the CPU governor is powersave, which holds the clock down"
		case usual == best:
			w.severity, w.summary = warn, "the CPU governor is "+own+" where most hosts have performance"
		}
		q.blameHost(host, w, "scaling_governor gives "+strings.Join(host.System.governors, ", "))
	}
}
