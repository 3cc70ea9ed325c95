package playbooks_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// In each loop, items depend on earlier ones in some way that looking ahead would miss.
var dependentLoops = []string{
	`file: {path: "{{ item }}", state: directory, mode: "0750"}
  loop: [a, b, a, a/x, c/y, c/z, c, d, d/e, d/e/f]`,
	`file: {path: "{{ item.0 }}", state: "{{ item.1 }}"}
  loop: [[b/t, touch], [b, absent], [b/t, absent], [b/t, touch], [b, touch], [b/u, directory], [g, directory]]`,
	`file: {src: "{{ item.0 }}", dest: "{{ item.1 }}", state: link}
  loop: [[a, l1], [l1, l2], [c, l1], [nothing, l3], [c, l4]]`,
	`file: {path: "{{ item.0 }}", mode: "{{ item.1 }}"}
  loop: [[c, "0700"], [l1, "0700"], [l4, "2750"], [c, "2750"], [a, "0750"]]`,
	`lineinfile: {path: conf, regexp: "^{{ item[0] }}=", line: "{{ item }}", create: true}
  loop: [a=1, b=1, a=1, a=2, c=1, b=1, a=1]`,
	`file: {src: conf, dest: "{{ item.0 }}", state: "{{ item.1 }}"}
  loop: [[soft, link], [hard, hard]]`,
	`lineinfile: {path: "{{ item.0 }}", line: "{{ item.1 }}", state: "{{ item.2 | default('present') }}"}
  loop: [[conf, x], [conf, x, absent], [hard, y], [conf, y], [soft, y], [soft, z], [soft, w], [hard, z], [conf, z], [gone, z], [conf, v], [hard, z]]`,
	`lineinfile: {path: "{{ item.0 }}", line: "{{ item.1 }}", create: true, mode: "0600"}
  loop: [[p, 1], [q, 1], [p, 1], [q, 2], [p, 2], [p, 3], [q, 2], [new/r, 1], [new/r, 2]]`,
	`lineinfile: {path: conf, line: "{{ item }}", validate: "grep -vq bad %s"}
  loop: [good, bad, good, better]`,
	`lineinfile: {path: /proc/version, line: "{{ item }}"}
  loop: [1, 2, 3]`,
	`lineinfile: {path: chain, create: true, line: "{{ item }} {{ result.changed | default('first') }} {{ result.item | default(0) }}"}
  loop: [1, 2, 3]`,
	`lineinfile: {path: counts, create: true, line: "{{ lookup('pipe', 'echo >>calls; cat counts 2>&1 | wc -c') }}"}
  loop: [1, 2, 3]`,
	`file: {path: "{{ item.0 }}", state: directory}
  when: item.1 is exists
  loop: [[w1, a], [w2, w1], [w3, w9], [w4, w2]]`,
	`copy: {src: "{{ item.0 }}", dest: "{{ item.1 }}"}
  loop: [[p, q], [q, s], [s, t], [conf, p], [p, t], [chain, files/], [q, files/chain], [chain, t2]]`,
	`template: {src: "{{ item.0 }}", dest: "{{ item.1 }}"}
  loop: [[conf, t3], [counts, t4], [counts, t], [t, t5], [q, t5]]`,
	`copy: {content: "{{ item.0 * item.2 }}", dest: "{{ item.1 }}"}
  loop: [[x, u, 1], [y, v, 200000], [x, u, 1], [y, u, 1], [z, a, 1], [x, v2, 9]]`,
	`replace: {path: "{{ item.0 }}", regexp: "{{ item.1 }}", replace: "{{ item.2 }}"}
  changed_when: result.msg != ''
  loop: [[u, y, k], [v, ^y, k], [v, ^k, m], [u, k, n], [u, k, n]]`,
	`lineinfile: {path: "{{ item.0 }}", line: "{{ item.1 }}", mode: "{{ item.2 | default(omit) }}", create: true}
  loop: [[m1, 1, "0644"], [m1, 2, "0600"], [m2, 1, "0644"], [m2, 1, "0600"], [u, 1], [u, 2, "0600"], [t, 1, "0600"], [t, 2]]`,
}

func TestItemsThatOverlapEndAsOneAfterAnother(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file modules need a Linux host")
	}
	outcome := func(keyword string) []string {
		var tasks strings.Builder
		for _, loop := range dependentLoops {
			fmt.Fprintf(&tasks, "\n- %s\n  register: result\n  ignore_errors: true%s\n- debug: {var: result}\n- set_fact: {result: {}}", loop, keyword)
		}
		r := scenario{tasks: tasks.String(), inventory: "all: {hosts: {a: {ansible_connection: local}}}"}.run(t)
		dir, _ := os.Getwd()
		return strings.Split(strings.ReplaceAll(r.trace(), dir, "")+describeFiles(t), "\n")
	}
	// An item with a time limit runs by itself.
	if diff := cmp.Diff(outcome("\n  timeout: 600"), outcome("")); diff != "" {
		t.Errorf("-one after another +overlapping:\n%s", diff)
	}
}

func describeFiles(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	err := filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != "site.yaml" {
			content, _ := os.ReadFile(path) // A folder has none.
			fmt.Fprintf(&text, "\n%s %v %d %.200q", path, info.Mode(), len(content), content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEditsThatFollowEachOtherAreWrittenOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file modules need a Linux host")
	}
	s := scenario{
		inventory: "all: {hosts: {a: {ansible_connection: local}}}",
		files:     map[string]string{"conf": "", "bin/mv": "#!/bin/sh\necho >>renames; exec /bin/mv \"$@\""},
		tasks: `
- file: {path: bin/mv, mode: "0755"}
- lineinfile: {path: conf, line: "{{ item }}"}
  loop: [1, 2, 2, 3]`,
	}
	t.Setenv("PATH", "bin:"+os.Getenv("PATH"))
	r := s.run(t)
	content, _ := os.ReadFile("conf")
	renames, _ := os.ReadFile("renames")
	if got := r.Tasks[1].Results[0].Message; got != "(item=1) changed\n(item=2) changed\n(item=3) changed" || string(content) != "1\n2\n3\n" || len(renames) != 1 {
		t.Errorf("%q left %q, by %d renames", got, content, len(renames))
	}
}

func TestUnregisteredOutputKeepsWhatIsSeen(t *testing.T) {
	r := scenario{inventory: "all: {hosts: {a: {ansible_connection: local}}}", tasks: `
- {shell: "seq 300000; false", ignore_errors: true}
- block: [shell: "seq 300000; false"]
  rescue: [debug: {msg: "{{ ansible_failed_result.stdout_lines | length }}"}]`}.run(t)
	if shown, rescued := r.Tasks[0].Results[0].Output, r.Tasks[2].Results[0].Message; !strings.HasSuffix(shown, "\n299999\n300000") || rescued != "300000" {
		t.Errorf("the failure showed %q, and the rescue had %s lines", shown, rescued)
	}
}

func TestEachEditOfALoopSetsItsOwnOwner(t *testing.T) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("only root on Linux can give a file away")
	}
	r := scenario{inventory: "all: {hosts: {a: {ansible_connection: local}}}", files: map[string]string{"conf": ""}, tasks: `
- lineinfile: {path: conf, line: "{{ item }}", owner: "{{ item }}"}
  loop: ["1001", "1002"]
- {stat: {path: conf}, register: conf}
- debug: {msg: "{{ conf.stat.uid }}"}`}.run(t)
	if owner := r.Tasks[2].Results[0].Message; owner != "1002" {
		t.Errorf("the file belongs to %s, want 1002", owner)
	}
}

// As /bin and /usr/bin are on most hosts.
func TestAFolderIsCopiedIntoFoldersThatAreOne(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file modules need a Linux host")
	}
	files := map[string]string{"root/usr/bin/old": ""}
	for i := range 8 {
		files[fmt.Sprint("tree/bin/a", i)], files[fmt.Sprint("tree/usr/bin/b", i)] = "a", "b"
	}
	r := scenario{inventory: "all: {hosts: {a: {ansible_connection: local}}}", files: files, tasks: `
- file: {src: usr/bin, dest: root/bin, state: link}
- copy: {src: tree/, dest: root/}`}.run(t)
	if left, _ := os.ReadDir("root/usr/bin"); len(left) != len(files) {
		t.Errorf("the folder holds %v after\n%s", left, r.trace())
	}
}
