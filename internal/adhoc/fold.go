package adhoc

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"rdmarun/internal/hostlist"
	"rdmarun/internal/printable"
	"rdmarun/internal/record"
)

// longestKept is how much of a stream is shown. All of it is compared.
const longestKept = 1 << 20

type stream struct {
	start []byte
	size  int64
	sum   hash.Hash
}

func (s *stream) Write(data []byte) (int, error) {
	s.start = append(s.start, data[:min(len(data), longestKept-len(s.start))]...)
	s.size += int64(len(data))
	return s.sum.Write(data)
}

func (*stream) Close() error { return nil }

func (s *stream) text(gutter string) string {
	text := behind(gutter, string(s.start))
	if left := s.size - int64(len(s.start)); left > 0 {
		text += fmt.Sprintf("  (%d more bytes; --lines shows all)\n", left)
	}
	return text
}

type (
	output    struct{ stdout, stderr *stream }
	outputKey [2][sha256.Size]byte
)

func newOutput() *output { return &output{&stream{sum: sha256.New()}, &stream{sum: sha256.New()}} }

// keep stores one copy of each different output.
func (c *Command) keep(host string, o *output) {
	key := outputKey{[sha256.Size]byte(o.stdout.sum.Sum(nil)), [sha256.Size]byte(o.stderr.sum.Sum(nil))}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.distinct[key] = cmp.Or(c.distinct[key], o)
	c.outputs[host] = c.distinct[key]
}

// ending is how the command ended on a host, in the order that endings are shown.
type ending int

const (
	succeeded ending = iota
	failed
	unfinished
	unreachable
)

// answer is equal for hosts that are shown together.
type answer struct {
	ending ending
	why    string
	output *output
}

type group struct {
	answer
	hosts []string
}

// groups puts the most common answer first, and so the odd one out last.
func (c *Command) groups(rec *record.Record) []*group {
	results := map[string]record.TaskResult{}
	for _, task := range rec.Tasks {
		for _, result := range task.Results {
			results[result.Host] = result
		}
	}
	var groups []*group
	known := map[answer]*group{}
	for _, host := range rec.Hosts {
		a := answerOf(results[host.Name])
		if a.output = c.outputs[host.Name]; known[a] == nil {
			known[a] = &group{answer: a}
			groups = append(groups, known[a])
		}
		known[a].hosts = append(known[a].hosts, host.Name)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(max(a.ending, failed), max(b.ending, failed)), cmp.Compare(len(b.hosts), len(a.hosts)), cmp.Compare(a.ending, b.ending))
	})
	return groups
}

func answerOf(result record.TaskResult) answer {
	switch result.Status {
	case record.TaskOK, record.TaskChanged:
		return answer{ending: succeeded}
	case record.TaskFailed:
		return answer{ending: failed, why: result.Message}
	case record.TaskUnreachable:
		return answer{ending: unreachable, why: "unreachable: " + result.Message}
	default:
		return answer{ending: unfinished, why: "did not finish"}
	}
}

func (g *group) heading() string {
	text := hostlist.Fold(g.hosts)
	if len(g.hosts) > 1 {
		text += fmt.Sprintf(" (%d hosts)", len(g.hosts))
	}
	if g.why != "" {
		text += ": " + g.why
	}
	return strings.ReplaceAll(printable.Text(text), "\n", "; ")
}

// Conclude shows the folded outputs or, by line, the hosts on which the command
// did not succeed. It returns the error that kept any output from being written.
func (c *Command) Conclude(rec *record.Record) error {
	c.mutex.Lock()
	clear(c.waiting)
	c.mutex.Unlock()
	for _, g := range c.groups(rec) {
		body := ""
		if g.output != nil {
			body = g.output.stdout.text("  | ") + g.output.stderr.text("  ! ")
		}
		switch {
		case c.byLine && g.ending != succeeded:
			c.Warn(g.heading())
		case c.byLine:
		case body == "" && g.ending == succeeded:
			c.write(c.stdout, g.heading()+": no output\n")
		default:
			c.write(c.stdout, g.heading()+"\n"+body)
		}
	}
	if c.writeError == nil && rec.AnyHost(record.HostFailed) && len(c.words) > 1 && strings.ContainsAny(strings.Join(c.words, ""), "*?|$;&<>") {
		c.Warn("the words were taken as they are; quote the whole command to have sh read it")
	}
	return c.writeError
}
