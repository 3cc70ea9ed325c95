// Package collective plans and judges runs of nccl-tests and rccl-tests. It talks to no host.
package collective

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Output is what one run of the program printed. It is read a line at a time, since NCCL's log can be very long.
type Output struct {
	// Jobs counts the processes that took themselves for rank 0.
	Jobs int
	// Ranks counts those of each node, and Groups the communicators that ran side by side.
	Ranks  map[string]int
	Groups map[int]bool
	// Largest is the row of the largest size. The mean over all sizes says nothing of the network, and is not read.
	Largest Row
	// Wrong is set if any element was.
	Wrong bool
	// Usage is set if the program refused its flags.
	Usage bool
	// Nodes has what NCCL logged on each node, and Messages the known failures.
	Nodes    map[string]*Log
	Messages []Message

	columns []string
	// ungrouped is set by the ranks' list of rccl-tests, which names no groups even where it forms them.
	ungrouped bool
	// begun is the size of a row that a line of the log cut in two.
	begun int
	text  transcript
}

// Row is one size of the table.
type Row struct {
	Bytes int
	// BusGBps is the lower of its figures out of place and in place, in 10^9 bytes a second.
	BusGBps float64
}

// Log is what NCCL said of one node's way to the others.
type Log struct {
	// RDMA and Sockets are the networks that its ranks chose.
	RDMA, Sockets bool
	// Direct is set if a channel used GPUDirect, Staged if one did not, and StagedIn if that one was receiving.
	Direct, Staged, StagedIn bool
}

var (
	// The launchers can be set to put a rank's number before each line.
	label   = regexp.MustCompile(`^(\[\d+,\d+\]<std(out|err)>:|\s*\d+: )`)
	rank    = regexp.MustCompile(`^#?\s*Rank\s+(\d+)\s+(?:Group\s+(\d+)\s+)?Pid\s+\d+\s+on\s+(\S+)(.*\[\w+:\w+:\w+\.\d\])?`)
	logLine = regexp.MustCompile(`(\S+):\d+:\d+ \[\d+\] (?:.* )??NCCL (INFO|WARN) (.*)`)
	bounds  = regexp.MustCompile(`Out of bounds values\s*: (\d+)`)
	usage   = regexp.MustCompile(`(?i)^usage:|(invalid|unrecognized|illegal) option`)
)

// Parse reads a whole output.
func Parse(text string) *Output {
	o := &Output{}
	for line := range strings.Lines(text) {
		o.Read(line)
	}
	return o
}

// Read takes the next line of either stream.
func (o *Output) Read(line string) {
	if o.Ranks == nil {
		o.Ranks, o.Groups, o.Nodes = map[string]int{}, map[int]bool{}, map[string]*Log{}
	}
	line = label.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
	if strings.Contains(line, " NCCL ") {
		if at := logLine.FindStringSubmatchIndex(line); at != nil {
			o.readLog(line, at)
			return
		}
	}
	if match := rank.FindStringSubmatch(line); match != nil {
		group, _ := strconv.Atoi(match[2]) // There is one group before 2.13.4.
		o.ungrouped = match[2] == "" && match[4] != ""
		if o.Ranks[match[3]]++; match[1] == "0" {
			o.Jobs++
		}
		if o.Groups[group] = true; o.Ranks[match[3]] == 1 {
			o.text.add(line)
		}
		return
	}
	o.text.add(line)
	fields := strings.Fields(strings.TrimPrefix(line, "#"))
	switch match := bounds.FindStringSubmatch(line); {
	case match != nil:
		o.Wrong = o.Wrong || match[1] != "0"
	case slices.Contains(fields, "busbw") && slices.Contains(fields, "time"):
		o.columns = fields
	case !strings.HasPrefix(line, "#") && o.readRow(fields):
	case usage.MatchString(line):
		o.Usage = true
	default:
		o.note("", line)
	}
}

func (o *Output) readLog(line string, at []int) {
	node, level, text := line[at[2]:at[3]], line[at[4]:at[5]], line[at[6]:at[7]]
	// A row is printed in parts, and the last of them runs into the node's name.
	if before := strings.Fields(line[:at[0]]); len(before) > 1 && !strings.HasPrefix(before[0], "[") { // A warning may begin with its time.
		o.begun, _ = strconv.Atoi(before[0])
		for name := range o.Ranks {
			if strings.HasSuffix(node, name) && strings.Trim(strings.TrimSuffix(node, name), "-0123456789") == "" {
				node = name
			}
		}
	}
	if o.Nodes[node] == nil {
		o.Nodes[node] = &Log{}
	}
	switch log := o.Nodes[node]; {
	case level == "WARN":
		o.note(node, text)
	case strings.HasPrefix(text, "Using network "):
		sockets := strings.HasPrefix(text, "Using network Socket")
		log.Sockets, log.RDMA = log.Sockets || sockets, log.RDMA || !sockets
	case strings.Contains(text, " via NET/Socket"):
		log.Sockets = true
		return
	case strings.Contains(text, " via NET/"):
		direct := strings.Contains(text, "/GDRDMA")
		log.Direct, log.Staged, log.StagedIn = log.Direct || direct, log.Staged || !direct, log.StagedIn || !direct && strings.Contains(text, "[receive]")
		return
	case strings.Contains(text, "No device found"), strings.Contains(text, "Failed to open libibverbs"), strings.Contains(text, "NCCL_IB_DISABLE"):
		o.note(node, text)
	default:
		return
	}
	o.text.addOnce(node + ": NCCL " + level + " " + text)
}

// readRow goes by the table's own heading, whose columns differ by release, collective and flags.
func (o *Output) readRow(fields []string) bool {
	first := slices.Index(o.columns, "time")
	if first < 0 || len(fields) == 0 {
		return false
	}
	columns := o.columns
	size, err := strconv.Atoi(fields[0])
	if columns[len(columns)-1] == "timestamp" {
		columns, fields = columns[:len(columns)-1], fields[:max(0, len(fields)-2)]
	}
	// The figures are counted from the end, as a leading column may be blank.
	figures := len(columns) - first
	switch {
	case len(fields) == figures && o.begun > 0:
		size = o.begun
	case err != nil || len(fields) < figures+3 || len(fields) > len(columns):
		return false
	}
	row := Row{Bytes: size, BusGBps: math.Inf(1)}
	for i, text := range fields[len(fields)-figures:] {
		number, err := strconv.ParseFloat(text, 64)
		switch columns[first+i] {
		case "busbw":
			if err != nil || !(number >= 0) || math.IsInf(number, 0) {
				return false
			}
			row.BusGBps = min(row.BusGBps, number)
		case "#wrong":
			o.Wrong = o.Wrong || err == nil && number != 0
		}
	}
	if math.IsInf(row.BusGBps, 0) {
		return false
	}
	// Several cycles repeat a size.
	if o.begun = 0; row.Bytes > o.Largest.Bytes || row.Bytes == o.Largest.Bytes && row.BusGBps < o.Largest.BusGBps {
		o.Largest = row
	}
	return true
}

// rings counts the communicators that ran side by side. mask is the ranks' NCCL_TESTS_SPLIT_MASK.
func (o *Output) rings(mask string, ranks int) int {
	bits, err := strconv.ParseUint(strings.TrimPrefix(mask, "0x"), 16, 31)
	// rccl-tests got the mask together with the column #wrong.
	if err != nil || !o.ungrouped || !slices.Contains(o.columns, "#wrong") {
		return max(1, len(o.Groups))
	}
	groups := map[int]bool{}
	for rank := range ranks {
		groups[rank&int(bits)] = true
	}
	return len(groups)
}

// Text is the output without the bulk of the log and of the ranks' list.
func (o *Output) Text() string { return o.text.String() }

// LastWords is the first line that tells of an error, or else the last line.
func (o *Output) LastWords() string {
	words := ""
	for _, line := range slices.Concat(o.text.head, o.text.tail) {
		if line = strings.TrimSpace(line); strings.Trim(line, "-#*= ") != "" && !strings.HasPrefix(line, "#") {
			if words = line; errorWords.MatchString(line) {
				break
			}
		}
	}
	return cmp.Or(clip(words), "it printed nothing")
}

var errorWords = regexp.MustCompile(`(?i)error|fail|unable|not found|cannot|denied`)

func clip(line string) string { return strings.ToValidUTF8(line[:min(len(line), 300)], "") }

// transcript keeps the start and the end of a text.
type transcript struct {
	head, tail []string
	cut        bool
}

const headLines, tailLines = 80, 40

func (t *transcript) add(line string) {
	if len(t.head) < headLines {
		t.head = append(t.head, clip(line))
	} else if t.tail = append(t.tail, clip(line)); len(t.tail) > tailLines {
		t.tail, t.cut = t.tail[1:], true
	}
}

// addOnce is for what every rank of a node says alike.
func (t *transcript) addOnce(line string) {
	if line = clip(line); !slices.Contains(t.head, line) && !slices.Contains(t.tail, line) {
		t.add(line)
	}
}

func (t *transcript) String() string {
	lines := t.head
	if t.cut {
		lines = append(slices.Clip(lines), "[...]")
	}
	return strings.Join(slices.Concat(lines, t.tail, []string{""}), "\n")
}
