package nccl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/text/hostlist"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed rank.sh
var rankScript script.File

// job is one start of the program on a group of hosts.
type job struct {
	*runner
	*collective.Outcome
	hosts   []*host
	timeout time.Duration
	secrets *strings.Replacer
	// reading guards the Output.
	reading sync.Mutex
}

// rankVariable carries each rank's script, which has secrets that a command line would show to every user.
const rankVariable = "RDMARUN_RANK"

// launch returns when the job has ended, and its daemons are gone.
func (j *job) launch(ctx context.Context, flags ...string) {
	size := j.Size
	flags = append([]string{"-b", strconv.Itoa(size / 4), "-e", strconv.Itoa(size), "-f", "4", "-g", "1", "-w", "2", "-n", strconv.Itoa(j.Iterations), "-c", "1"}, flags...)
	j.timeout = clock.Seconds(cmp.Or(j.Timeout, 120+len(j.hosts)/4+int(4*j.Seconds)))
	j.Output, j.Started, j.TimedOut = &collective.Output{}, time.Now().UTC().Truncate(time.Millisecond), 0
	start := j.mpirun
	if j.hosts[0].bySlurm {
		start = j.srun
	}
	// The hosts enforce their own deadlines. This one is for a host that has stopped.
	ctx, cancel := context.WithTimeout(ctx, j.timeout+answerWait)
	defer cancel()
	launcher, result, err := start(ctx, append([]string{"/bin/sh", "-c", `eval "$` + rankVariable + `"`, "rank"}, flags...))
	j.Status, j.Command = result.Status, j.describe(launcher, flags)
	if errors.Is(err, transport.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		j.TimedOut = j.timeout
	} else if err != nil {
		// The rows that came before a lost connection are no result.
		j.Status = cmp.Or(j.Status, 255)
		j.Output.Read("error: " + err.Error())
	}
}

// environment has what the program needs to start, too.
func (j *job) environment(h *host) collective.Variables {
	environment := h.peer.Environment(j.Scope)
	if libraries := h.found.Text("libraries"); libraries != "" {
		environment["LD_LIBRARY_PATH"] = libraries
	}
	return environment
}

// setups gathers the hosts whose ranks start alike, the most first.
func (j *job) setups() [][]*host {
	setups := lists.GroupBy(j.hosts, func(h *host) string { return transport.Quote(j.setup(h)...) })
	slices.SortStableFunc(setups, func(a, b []*host) int { return len(b) - len(a) })
	return setups
}

// setup returns the lines of sh that set a host's ranks up.
func (j *job) setup(h *host) []string {
	// MPI only introduces the ranks, and must work where the fabric does not.
	environment := j.environment(h).Over(collective.Variables{"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self", "OMPI_MCA_coll": "^hcoll,ucc"})
	if h.peer.Interface != "" {
		environment = environment.Over(collective.Variables{"OMPI_MCA_btl_tcp_if_include": h.peer.Interface})
	}
	exports := lists.Map(environment.Words(), func(word string) string { return transport.Quote("export", word) + "\n" })
	return append(exports, script.Assign("program", h.found.Text("program/"+j.collective)))
}

// rankSetting returns the rankVariable. A launcher gives all ranks the same, so each picks its part by its host's name.
// What all share is said once, since a variable holds only so much.
func (j *job) rankSetting() string {
	setups := j.setups()
	shared := j.setup(setups[0][0])
	for _, alike := range setups[1:] {
		its := lists.Set(j.setup(alike[0]))
		shared = lists.Filter(shared, func(line string) bool { return its[line] })
	}
	own := func(alike []*host) string {
		return strings.Join(lists.Filter(j.setup(alike[0]), func(line string) bool { return !slices.Contains(shared, line) }), "") + ";;\n"
	}
	cases := lists.Map(setups[1:], func(alike []*host) string {
		return strings.Join(lists.Map(alike, func(h *host) string { return h.peer.Node }), "|") + ") " + own(alike)
	})
	text := "node=$(uname -n)\ncase ${node%%.*} in\n" + strings.Join(cases, "") + "*) " + own(setups[0]) + "esac\n" + strings.Join(shared, "") + "unset " + rankVariable + "\n"
	return rankVariable + "=" + text + rankScript.With("seconds", strconv.Itoa(int((j.timeout+answerWait).Seconds())))
}

// describe writes the job as one would type it, with the settings of the hosts that differ below.
func (j *job) describe(launcher, flags []string) string {
	setups := j.setups()
	shown := func(h *host) []string { return j.environment(h).Over(h.peer.Config).Masked().Words() }
	program := func(h *host) []string { return []string{h.found.Text("program/" + j.collective)} }
	first := setups[0][0]
	usual := slices.Concat(shown(first), program(first))
	text := []string{transport.Quote(slices.Concat(launcher, []string{"env"}, usual, flags)...)}
	for _, alike := range setups[1:] {
		own := lists.Filter(append(shown(alike[0]), program(alike[0])...), func(word string) bool { return !slices.Contains(usual, word) })
		text = append(text, "# on "+hostlist.Fold(lists.Map(alike, func(h *host) string { return h.Name }))+": "+transport.Quote(own...))
	}
	return strings.Join(text, "\n")
}

func (j *job) srun(ctx context.Context, words []string) ([]string, transport.Result, error) {
	launcher := j.steps.Command(lists.Map(j.hosts, func(h *host) string { return h.Name }), j.hosts[0].peer.Ranks, j.timeout)
	result, err := j.follow(nil, transport.Command{Script: transport.Quote(slices.Concat(launcher, words)...), Environment: []string{j.rankSetting()}},
		func(command transport.Command) (transport.Result, error) { return j.steps.Run(ctx, command) })
	return launcher, result, err
}

// mpirun runs on the first host. In place of ssh it is given echo, so it prints the command for
// each other host's daemon, and that is run over the connection which the host already has.
func (j *job) mpirun(ctx context.Context, words []string) ([]string, transport.Result, error) {
	first, mark := j.hosts[0], "rdmarun-"+rand.Text()
	waiting := map[string]*host{}
	for _, h := range j.hosts[1:] {
		waiting[h.peer.Node] = h
	}
	var daemons sync.WaitGroup
	defer daemons.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	startDaemon := func(line string) bool {
		_, request, marked := strings.Cut(line, mark+" ")
		node, command, _ := strings.Cut(request, " ")
		if h := waiting[node]; marked && h != nil {
			delete(waiting, node)
			daemons.Go(func() {
				result, err := j.follow(nil, transport.Command{Script: h.mpiScript() + command}, func(c transport.Command) (transport.Result, error) { return h.Run(ctx, c) })
				// mpirun would wait for ever for a daemon that never calls.
				if failed := err != nil || result.Status != 0; failed && !errors.Is(err, transport.ErrTimeout) && clock.Sleep(ctx, 2*time.Second) == nil {
					cancel(fmt.Errorf("the daemon of Open MPI on %s ended: %w", h.Name, cmp.Or(err, fmt.Errorf("exit status %d", result.Status))))
				}
			})
		}
		return marked
	}
	ranks := first.peer.Ranks
	launcher := []string{
		first.found.Text("mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--map-by", fmt.Sprintf("ppr:%d:node", ranks), "-np", strconv.Itoa(ranks * len(j.hosts)),
		"-H", strings.Join(lists.Map(j.hosts, func(h *host) string { return fmt.Sprint(h.peer.Node, ":", ranks) }), ","),
	}
	command := transport.Command{
		Script:      first.mpiScript() + "cd / && exec " + transport.Quote(slices.Concat(launcher, []string{"-x", rankVariable}, words)...),
		Environment: append(j.mpiSettings("/bin/echo "+mark), j.rankSetting()),
	}
	result, err := j.follow(startDaemon, command, func(c transport.Command) (transport.Result, error) { return first.Run(ctx, c) })
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	return launcher, result, err
}

// mpiSettings have mpirun start every daemon itself, and keep each in the foreground, where it ends with its connection.
func (j *job) mpiSettings(agent string) []string {
	interfaces := lists.Distinct(lists.Map(j.hosts, func(h *host) string { return h.peer.Interface }))
	prefix, shell, settings := "PRTE_MCA_", "ssh", []string{"prte_leave_session_attached=1", "prte_do_not_resolve=1"}
	include := "prte_if_include="
	if strings.HasPrefix(j.hosts[0].mpi(), "4.") {
		prefix, shell, settings, include = "OMPI_MCA_", "rsh", []string{"orte_leave_session_attached=1", "opal_if_do_not_resolve=1"}, "oob_tcp_if_include="
	}
	if !slices.Contains(interfaces, "") {
		settings = append(settings, include+strings.Join(interfaces, ","))
	}
	settings = append(settings, "plm="+shell, "plm_"+shell+"_agent="+agent, "plm_"+shell+"_no_tree_spawn=1")
	return lists.Map(settings, func(setting string) string { return prefix + setting })
}

// mpiScript puts the host's own Open MPI first, and hides from it a Slurm job that the login has joined.
func (h *host) mpiScript() string {
	text := "unset SLURM_JOBID SLURM_JOB_ID SLURM_NODELIST\nexport SHELL=/bin/sh PATH=" + transport.Quote(path.Dir(h.found.Text("mpirun"))) + ":\"$PATH\"\n"
	if libraries := h.found.Text("mpi_libraries"); libraries != "" {
		text += "export LD_LIBRARY_PATH=" + transport.Quote(libraries) + "\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"\n"
	}
	return text
}

// follow runs a command until the job's deadline, and reads each line that take, if set, does not take from its standard output.
func (j *job) follow(take func(line string) bool, command transport.Command, run func(transport.Command) (transport.Result, error)) (transport.Result, error) {
	read := func(line string) {
		j.reading.Lock()
		defer j.reading.Unlock()
		j.Output.Read(j.secrets.Replace(line))
	}
	stdout, stderr := &lines{each: func(line string) {
		if take == nil || !take(line) {
			read(line)
		}
	}}, &lines{each: read}
	defer stdout.flush()
	defer stderr.flush()
	command.Stdout, command.Stderr, command.Timeout = stdout, stderr, j.timeout
	return run(command)
}

// lines hands on a stream a line at a time. The end of a very long one is dropped.
type lines struct {
	each    func(string)
	pending []byte
}

func (l *lines) Write(data []byte) (int, error) {
	const longest = 64 << 10
	for line := range bytes.Lines(data) {
		if l.pending = append(l.pending, line[:min(len(line), longest-len(l.pending))]...); line[len(line)-1] == '\n' {
			l.flush()
		}
	}
	return len(data), nil
}

func (l *lines) flush() {
	if len(l.pending) > 0 {
		l.each(strings.TrimRight(string(l.pending), "\r\n"))
	}
	l.pending = l.pending[:0]
}
