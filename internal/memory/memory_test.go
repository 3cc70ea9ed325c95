package memory

import "testing"

func TestTheLeastLimitCounts(t *testing.T) {
	const machine = "MemTotal:        8192 kB\nMemFree: 1 kB\n"
	for want, files := range map[int64]map[string]string{
		8 << 20: {"/proc/meminfo": machine, "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/memory.max": "max\n"},
		5000: {
			"/proc/meminfo": machine, "/proc/self/cgroup": "0::/slurm/job_7/step_0\n",
			"/sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n", "/sys/fs/cgroup/slurm/job_7/memory.max": "5000\n",
		},
		6000: {"/proc/meminfo": machine, "/proc/self/cgroup": "5:cpu:/a\n4:memory:/b\n", "/sys/fs/cgroup/memory/b/memory.limit_in_bytes": "6000\n"},
	} {
		if got := available(func(path string) ([]byte, error) { return []byte(files[path]), nil }); got != want {
			t.Errorf("got %d, want %d from %q", got, want, files)
		}
	}
}
