package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func TestOverlappingTasksAreFoldedAndKeepEachHostsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		terminal := New(&out, 0)
		start := func(host, name string) { terminal.TaskStarted(record.Task{Name: name, Overlaps: true}, []string{host}) }
		finish := func(host, name string, status record.TaskStatus) {
			terminal.TaskFinished(record.Task{Name: name, Overlaps: true, Results: []record.TaskResult{{Host: host, Status: status}}})
		}
		start("n3", "One")
		for _, host := range []string{"n1", "n2"} {
			for _, name := range []string{"One", "Two"} {
				start(host, name)
				finish(host, name, record.TaskOK)
			}
		}
		terminal.Transferred("n3", "ofed.tgz", 0, 400<<20)
		time.Sleep(15 * time.Second)
		finish("n3", "One", record.TaskChanged)
		terminal.Conclude(&record.Record{}, "")
		reporttest.WantAll(t, out.String(), `TASK [One]
  ok: n[1-2]
TASK [Two]
  ok: n[1-2]
  ... 0:11 TASK [One] on n3
  ... 0 B of 400 MiB at 0 B/s to 1 host: ofed.tgz
TASK [One]
  changed: n3

Summary`)
	})
}
