package perftest

import (
	"strconv"
	"strings"
	"sync"

	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
)

// mostOutput is how much is kept of the start of each stream, and of one line.
const mostOutput = 32 << 10

// process is one perftest program, as its host's script reports it. Its fields
// may be read once its command has returned; port and listened also after ready.
type process struct {
	words          []string
	pid, port      int
	stdout, stderr strings.Builder
	// status counts only if exited is set.
	status           int
	exited, listened bool
	// unseen is set for a server that is only presumed to listen.
	unseen bool
	// crowdedOut is set for a server that found no free control port.
	crowdedOut bool
	// err is what ended the command before the program did.
	err error

	// ready is closed once a server listens or never will, and done once nothing more will be heard.
	ready, done           chan struct{}
	closeReady, closeDone func()
}

func newProcess(words []string) *process {
	p := &process{words: words, ready: make(chan struct{}), done: make(chan struct{})}
	p.closeReady = sync.OnceFunc(func() { close(p.ready) })
	p.closeDone = sync.OnceFunc(func() { close(p.done) })
	return p
}

func (p *process) hear(event, text string) {
	keep := func(stream *strings.Builder) {
		if stream.Len() < mostOutput {
			stream.WriteString(text + "\n")
		}
	}
	number, _ := strconv.Atoi(text)
	switch event {
	case "out":
		keep(&p.stdout)
	case "err":
		keep(&p.stderr)
	case "pid":
		p.pid = number
	case "exit":
		p.status, p.exited = number, true
	case "port":
		if !module.IsClosed(p.ready) {
			p.port = number
		}
	case "listening", "unseen":
		if !module.IsClosed(p.ready) {
			p.listened, p.unseen = true, event == "unseen"
		}
		p.closeReady()
	case "full":
		p.crowdedOut = true
	case "end":
		p.finish(nil)
	}
}

// finish notes that nothing more will be heard, and why if that is too early.
func (p *process) finish(err error) {
	if !module.IsClosed(p.done) {
		p.err = err
	}
	p.closeReady()
	p.closeDone()
}

// ended reports whether the program came to its own end, rather than its command's.
func (p *process) ended() bool { return p.exited && p.err == nil }

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// lastWords says how a program that failed for no known reason ended.
func (p *process) lastWords() string {
	words := "exited with status " + strconv.Itoa(p.status)
	text := strings.TrimSpace(p.stderr.String())
	if text == "" && !strings.Contains(p.stdout.String(), "#bytes") {
		text = strings.TrimSpace(p.stdout.String())
	}
	if last := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]); strings.Trim(last, "-*") != "" {
		words += ": " + last[:min(len(last), 200)]
	}
	return words
}

// streamTo hands each record of round.sh to the process that it is about.
func streamTo(processes []*process) *answer.Stream {
	return &answer.Stream{Limit: mostOutput, Record: func(key, text string) {
		id, event, _ := strings.Cut(key, " ")
		if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(processes) {
			processes[i].hear(event, text)
		}
	}}
}
