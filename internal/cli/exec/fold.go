package exec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/secret"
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

// text shows with exact how the lines end, too.
func (s *stream) text(gutter string, secrets *secret.Set, exact bool) string {
	var kept string
	left := s.size - int64(len(s.start))
	if left == 0 {
		kept = secrets.Hide(string(s.start))
	} else {
		var held string
		kept, held = secrets.HideStart(string(s.start))
		left += int64(len(held))
	}
	if exact {
		kept = strings.ReplaceAll(kept, "\r", `\r`)
	}
	text := prefixed(gutter, kept)
	if left > 0 {
		text += fmt.Sprintf("  (%d more bytes; --lines shows all)\n", left)
	} else if exact && kept != "" && !strings.HasSuffix(kept, "\n") {
		text += "  (no newline at the end)\n"
	}
	return text
}

type output struct {
	stdout, stderr *stream
	secrets        *secret.Set
}

type outputKey [2][sha256.Size]byte

func newOutput(secrets *secret.Set) *output {
	return &output{&stream{sum: sha256.New()}, &stream{sum: sha256.New()}, secrets}
}

// text is empty for the nil output, that of a host on which the command was not started.
func (o *output) text(exact bool) string {
	if o == nil {
		return ""
	}
	return o.stdout.text("  | ", o.secrets, exact) + o.stderr.text("  ! ", o.secrets, exact)
}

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
	unstarted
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
	answerFrom := func(host string) answer { return answerOf(results[host], c.outputs[host]) }
	names := lists.Map(rec.Hosts, func(host record.Host) string { return host.Name })
	groups := lists.Map(lists.GroupBy(names, answerFrom), func(hosts []string) *group { return &group{answerFrom(hosts[0]), hosts} })
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(max(a.ending, failed), max(b.ending, failed)), cmp.Compare(len(b.hosts), len(a.hosts)), cmp.Compare(a.ending, b.ending))
	})
	return groups
}

func answerOf(result record.TaskResult, said *output) answer {
	switch {
	case result.Status == record.TaskOK || result.Status == record.TaskChanged:
		return answer{succeeded, "", said}
	case result.Status == record.TaskFailed:
		return answer{failed, result.Message, said}
	case result.Status == record.TaskUnreachable:
		return answer{unreachable, "unreachable: " + result.Message, said}
	case said == nil:
		return answer{unstarted, "not started", nil}
	default:
		return answer{unfinished, "did not finish", said}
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
	groups := c.groups(rec)
	// Groups that would look the same must show what tells them apart.
	looks := lists.Map(groups, func(g *group) [sha256.Size]byte { return sha256.Sum256([]byte(g.why + g.output.text(false))) })
	alike := map[[sha256.Size]byte]int{}
	for _, look := range looks {
		alike[look]++
	}
	for i, g := range groups {
		body := g.output.text(alike[looks[i]] > 1)
		switch {
		case c.byLine && g.ending != succeeded:
			c.Warn(g.heading())
		case c.byLine:
		case body == "" && g.ending == succeeded:
			<-c.queue(c.stdout, g.heading()+": no output\n")
		default:
			<-c.queue(c.stdout, g.heading()+"\n"+body)
		}
	}
	if rec.AnyHost(record.HostFailed) && len(c.words) > 1 && strings.ContainsAny(strings.Join(c.words, ""), "*?|$;&<>") {
		c.Warn("the words were taken as they are; quote the whole command to have sh read it")
	}
	return c.flush()
}
