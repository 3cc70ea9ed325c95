// Package memory refuses work that would not fit. Go cannot recover from a failed
// allocation, and a run that dies so leaves hosts mid-change and writes no report.
package memory

import (
	"fmt"
	"math"
	"os"
	"path"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// lookEvery is how many bytes may be asked for between two looks at the heap.
const lookEvery = 16 << 20

var (
	asked atomic.Int64
	// collecting keeps many hosts from each starting a collection.
	collecting sync.Mutex
	// The other half is for garbage, and for finishing the run.
	limit = sync.OnceValue(func() int64 { return available(os.ReadFile) / 2 })
)

// Limit returns how many bytes Check lets the heap hold.
func Limit() int64 { return limit() }

// Check fails if size more bytes would take the heap over half of the memory that
// the process may use. It is cheap for small sizes, and catches them as they add up.
func Check(size int) error { return CheckWithin(size, math.MaxInt64) }

// CheckWithin is Check with a ceiling that may be lower.
func CheckWithin(size int, ceiling int64) error {
	if after := asked.Add(int64(size)); after/lookEvery == (after-int64(size))/lookEvery {
		return nil
	}
	ceiling = min(ceiling, limit())
	// The margin keeps a heap just under the ceiling from being collected at every look.
	if heap()+int64(size) <= ceiling+ceiling/8 {
		return nil
	}
	collecting.Lock()
	defer collecting.Unlock()
	if heap()+int64(size) > ceiling {
		runtime.GC()
	}
	if heap()+int64(size) > ceiling {
		return fmt.Errorf("this would take the run over %d MiB of memory, which is the limit", ceiling>>20)
	}
	return nil
}

func heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// runtimeSpace is the address space that Go maps before the heap gets any.
const runtimeSpace = 1400 << 20

// available is the least of the machine's memory, the limits of the process's control groups, and its ulimits.
func available(read func(path string) ([]byte, error)) int64 {
	least := int64(math.MaxInt64)
	// What cannot be read, or says "max", is no limit.
	lower := func(file, label string, unit int64) {
		text, _ := read(file)
		_, after, _ := strings.Cut(string(text), label)
		if words := strings.Fields(after); len(words) > 0 {
			if n, err := strconv.ParseInt(words[0], 10, 64); err == nil {
				least = min(least, n*unit)
			}
		}
	}
	lower("/proc/meminfo", "MemTotal:", 1<<10)
	groups, _ := read("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		root, file := "/sys/fs/cgroup", "memory.max"
		group, found := strings.CutPrefix(line, "0::")
		if !found {
			root, file = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
			_, group, found = strings.Cut(line, ":memory:")
		}
		for dir := path.Join(root, strings.TrimSpace(group)); found && strings.HasPrefix(dir, root); dir = path.Dir(dir) {
			lower(path.Join(dir, file), "", 1)
		}
	}
	return min(least, ulimit(syscall.RLIMIT_DATA, 0), ulimit(syscall.RLIMIT_AS, runtimeSpace))
}

func ulimit(resource int, taken int64) int64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil || limit.Cur >= math.MaxInt64 {
		return math.MaxInt64
	}
	return max(int64(limit.Cur)-taken, int64(limit.Cur)/8)
}
