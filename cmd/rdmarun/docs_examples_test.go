package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/shlex"
	"github.com/urfave/cli/v2"
	"github.com/yuin/goldmark/ast"
	"gopkg.in/yaml.v3"

	"rdmarun/internal/finding/acknowledged"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

// snippet is a block of code in the manual.
type snippet struct {
	place, language, text string
	// excuse is the reason in a comment <!-- not run: … --> before the block.
	excuse string
	// scene has the steps in a comment <!-- scene: … -->: a fault to plant, validate or repair.
	scene []string
	// ofModule marks an example of the reference, which stands for no whole project.
	ofModule bool
}

var direction = regexp.MustCompile(`^<!-- (not run|scene): (\S.*) -->\s*$`)

func (p page) snippets() (snippets []snippet) {
	for _, node := range nodesOf[ast.Node](p.tree) {
		if node.Kind() != ast.KindFencedCodeBlock && node.Kind() != ast.KindCodeBlock || node.Lines().Len() == 0 {
			continue
		}
		line := bytes.Count(p.source[:node.Lines().At(0).Start], []byte("\n"))
		s := snippet{place: fmt.Sprintf("%s:%d", filepath.Base(p.path), line), text: string(node.Lines().Value(p.source)), ofModule: p.path == "docs/modules.md"}
		if fenced, ok := node.(*ast.FencedCodeBlock); ok {
			s.language = string(fenced.Language(p.source))
		}
		if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
			if match := direction.FindStringSubmatch(string(comment.Lines().Value(p.source))); match != nil && match[1] == "scene" {
				s.scene = strings.Fields(match[2])
			} else if match != nil {
				s.excuse = match[2]
			}
		}
		snippets = append(snippets, s)
	}
	return snippets
}

func TestManualExamples(t *testing.T) {
	t.Parallel()
	// The examples mostly wait for simulated traffic, so more run at once than t.Parallel would allow.
	var running sync.WaitGroup
	slots := make(chan struct{}, 6)
	for _, p := range readPages(t) {
		for _, s := range p.snippets() {
			running.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				t.Run(s.place, s.try)
			})
		}
	}
	running.Wait()
}

const excuseHint = "put <!-- not run: REASON --> before it, or teach this test"

func (s snippet) try(t *testing.T) {
	isShell := s.language == "sh" || s.language == "console"
	if isShell {
		s.parseCommands(t)
	}
	switch {
	case s.excuse != "":
		t.Log("not run:", s.excuse)
	case isShell:
		s.runCommands(t)
	case s.language == "yaml" || s.language == "json":
		s.checkYAML(t)
	case s.language == "ini" && strings.Contains(s.text, "[defaults]"):
		project(t, "ansible.cfg", s.text, "hosts.ini", "node01\n").accepts("ANSIBLE_CONFIG=ansible.cfg rdmarun validate --syntax-check")
	case s.language == "ini":
		project(t, "hosts.ini", s.text).accepts("rdmarun inventory -i hosts.ini --list")
	case s.language == "csv":
		project(t, "cables.csv", s.text).accepts("rdmarun validate -i hosts.yaml --syntax-check -e rdma_topology_plan=cables.csv")
	default:
		t.Errorf("cannot run a block of %q: %s", s.language, excuseHint)
	}
}

// commands returns the command lines of a shell block, with the program by its installed name.
func (s snippet) commands() (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(s.text, "\\\n", " ")) {
		if line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); line != "" && line[0] != '#' && (prompted || s.language == "sh") {
			lines = append(lines, strings.TrimPrefix(line, "bin/"))
		}
	}
	return lines
}

// parseCommands holds even a block that is not run to the real flags, and the Makefile's targets.
func (s snippet) parseCommands(t *testing.T) {
	t.Helper()
	for _, line := range s.commands() {
		words, err := shlex.Split(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		for i, word := range words {
			arguments := words[i+1:]
			if end := slices.IndexFunc(arguments, func(word string) bool { return slices.Contains([]string{"|", ">", "&&"}, word) }); end >= 0 {
				arguments = arguments[:end]
			}
			switch word {
			case "rdmarun":
				err = errors.Join(err, parseOnly(arguments))
			case "make":
				err = errors.Join(err, findTargets(arguments))
			}
		}
		if err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

// parsing is held while the cli package runs, since it writes to flags that all its apps share.
var parsing sync.Mutex

func runInProcess(args []string, stdout, stderr io.Writer) int {
	parsing.Lock()
	defer parsing.Unlock()
	return runApp(args, stdout, stderr)
}

func parseOnly(args []string) error {
	parsing.Lock()
	defer parsing.Unlock()
	app := newApp(io.Discard, io.Discard)
	app.Action = func(*cli.Context) error { return nil }
	for _, command := range app.Commands {
		command.Action = app.Action
	}
	args, err := flagsFirst(app, args)
	if err != nil {
		return err
	}
	return app.Run(append([]string{app.Name}, args...))
}

func findTargets(words []string) error {
	makefile, err := os.ReadFile(repository + "/Makefile")
	for _, word := range words {
		if !strings.Contains(word, "=") && !bytes.Contains(makefile, []byte("\n"+word+":")) {
			err = errors.Join(err, fmt.Errorf("the Makefile has no target %s", word))
		}
	}
	return err
}

// workspace is the folder of a user who follows the manual.
type workspace struct {
	*testing.T
	folder string
}

// project returns a folder with the files that the examples name, and these: a name, its text, and so on.
func project(t *testing.T, files ...string) workspace {
	t.Helper()
	w := workspace{t, t.TempDir()}
	addVendorFiles(t, w.folder)
	w.write("hosts.yaml", "all: {children: {gpu: &all {hosts: {'node[01:17]': }}, compute: *all, managers: *all}}\n",
		"cables.csv", "node[01-04],mlx5_0,leaf1\n", "rdma.conf", "* - memlock unlimited\n", ".prod-password", "an example\n",
		// Whatever host an example names, only the simulated ones can be reached.
		".ssh/config", "Host * !127.0.0.1\n  ProxyCommand false\n")
	w.write(files...)
	return w
}

func (w workspace) write(files ...string) {
	w.Helper()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(w.folder, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]), 0o600)); err != nil {
			w.Fatal(err)
		}
	}
}

// run runs a script that must succeed, and returns its warnings.
func (w workspace) run(script string) (warnings string) {
	w.Helper()
	var stdout, stderr strings.Builder
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = w.folder, append(os.Environ(), "HOME="+w.folder, "XDG_CACHE_HOME=", webhookVariable+"=")
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(strings.Repeat("a password\n", 9)), &stdout, &stderr
	if err := command.Run(); err != nil {
		w.Fatalf("%s\n%v\n%s%s", script, err, &stdout, &stderr)
	}
	return stderr.String()
}

func (w workspace) accepts(script string) {
	w.Helper()
	if warnings := w.run(script); warnings != "" {
		w.Errorf("%s\n%s", script, warnings)
	}
}

func (s snippet) checkYAML(t *testing.T) {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(s.text), &document); err != nil || document == nil {
		t.Fatalf("no YAML in this block (%v): %s", err, excuseHint)
	}
	list, isList := document.([]any)
	if isList {
		document = list[0]
	}
	keys, _ := document.(map[string]any)
	w := project(t, "example.yaml", s.text)
	switch {
	case keys["all"] != nil || keys["_meta"] != nil:
		w.accepts("rdmarun inventory -i example.yaml --list")
	case !isList:
		w.accepts("rdmarun validate -i hosts.yaml -e @example.yaml --syntax-check")
	case keys["code"] != nil:
		if current, _, problems := acknowledged.Read(filepath.Join(w.folder, "example.yaml"), time.Time{}); len(problems) > 0 || len(current) != len(list) {
			t.Errorf("%d of %d acknowledgements were read: %v", len(current), len(list), problems)
		}
	case keys["hosts"] != nil || keys["import_playbook"] != nil:
		w.accepts("rdmarun -i hosts.yaml example.yaml --syntax-check")
	case s.ofModule:
		// With ignore_errors, a bad value or a missing file is a warning.
		w.write("site.yaml", "- {hosts: all, ignore_errors: true, tasks: [import_tasks: example.yaml]}")
		for line := range strings.Lines(w.run("rdmarun -i hosts.yaml site.yaml --syntax-check")) {
			if strings.HasPrefix(line, "warning:") && !leftToTheUser.MatchString(line) {
				t.Error(line)
			}
		}
	default:
		w.write("site.yaml", "- {hosts: all, tasks: [import_tasks: example.yaml]}")
		w.accepts("rdmarun -i hosts.yaml site.yaml --syntax-check")
	}
}

var (
	leftToTheUser = regexp.MustCompile(`is undefined|is not on the control machine`)
	runnable      = regexp.MustCompile(`^(rdmarun|export|\$EDITOR) `)
	earlierReport = regexp.MustCompile(`reports/[^\s/]+|\b(old|new)\.json`)
)

// runCommands runs a shell block against simulated hosts.
func (s snippet) runCommands(t *testing.T) {
	t.Helper()
	for _, line := range s.commands() {
		// Slurm's commands would act on the cluster of whoever runs the tests.
		if !runnable.MatchString(line) || strings.Contains(strings.ReplaceAll(line, "--format slurm-topology", ""), "slurm") {
			t.Fatalf("cannot run %q: %s", line, excuseHint)
		}
	}
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer webhook.Close()
	script := regexp.MustCompile(`https?://\S+`).ReplaceAllString(strings.Join(s.commands(), "\n"), webhook.URL)

	machines := hardware.Alike(4, hardware.HDR())
	for i := range machines {
		machines[i].GPUs = strings.Contains(script, "nccl")
	}
	cluster := simtest.Start(t, sim.Options{Hosts: machines})
	inventory, err := os.ReadFile(cluster.Inventory())
	if err != nil {
		t.Fatal(err)
	}
	hosts := string(inventory) + "compute: {hosts: {'node[01:04]': }, vars: {rdma_perftest_duration: 1}}\n"
	w := project(t, "simulated.yaml", hosts)
	w.run("rm hosts.yaml")
	if !strings.Contains(script, "rdmarun init") {
		w.run("rdmarun init; cp simulated.yaml hosts.yaml")
	}
	if s.scene != nil {
		w.setScene(cluster, s.scene)
		script += orFault
	} else if names := earlierReport.FindAllString(script, -1); names != nil {
		w.runEarlier(cluster, names)
	}
	w.run("exec >printed; EDITOR='cp simulated.yaml'\n" + script)
	if s.language == "console" {
		w.printed(s.text)
	}
}

const orFault = " || [ $? = 3 ]"

func (w workspace) setScene(cluster *sim.Cluster, steps []string) {
	w.Helper()
	for _, step := range steps {
		var err error
		switch kind, place, _ := strings.Cut(step, ":"); kind {
		case "validate":
			w.run("rdmarun validate -i hosts.yaml -b" + orFault)
		case "repair":
			err = cluster.Repair("all")
		default:
			err = cluster.Break(hardware.Fault{Kind: hardware.FaultKind(kind), At: place})
		}
		if err != nil {
			w.Fatal(err)
		}
	}
}

// varying is what differs from run to run: dates, ids and measurements.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d(T\d+Z(-\d+)?)?|[\d.]+( Gb/s| µs|%)|\d+\.\d+`)

// printed expects the commands' output to have each line that the manual shows.
func (w workspace) printed(shown string) {
	w.Helper()
	output, err := os.ReadFile(filepath.Join(w.folder, "printed"))
	if err != nil {
		w.Fatal(err)
	}
	lines := strings.Split(varying.ReplaceAllString(string(output), "N"), "\n")
	for line := range strings.SplitSeq(shown, "\n") {
		if line != "..." && !strings.HasPrefix(line, "$ ") && !slices.Contains(lines, varying.ReplaceAllString(line, "N")) {
			w.Errorf("the manual shows %q, but the output is:\n%s", line, output)
		}
	}
}

// runEarlier leaves, under each name, the report of a run whose one finding has been fixed since.
func (w workspace) runEarlier(cluster *sim.Cluster, names []string) {
	w.Helper()
	if err := cluster.Break(hardware.Fault{Kind: hardware.Powersave, At: "node02"}); err != nil {
		w.Fatal(err)
	}
	w.run("rdmarun validate -i hosts.yaml -t check,bandwidth; for name in " + strings.Join(names, " ") + `; do
		case $name in *.json) cp reports/latest/report.json $name;; *) [ -e $name ] || cp -R reports/latest/ $name;; esac
	done`)
	if err := cluster.Repair("all"); err != nil {
		w.Fatal(err)
	}
}
