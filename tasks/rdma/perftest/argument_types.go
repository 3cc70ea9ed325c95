package perftest

import (
	"fmt"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/text/hostlist"
)

// extraArgs are flags given as one string, or as a list of words.
type extraArgs tool.Options

func (*extraArgs) TypeName() string { return "string or list" }

func (e extraArgs) String() string {
	return strconv.Quote(strings.Join(tool.Options(e).Words(), " "))
}

func (e *extraArgs) Decode(v any) error {
	options, err := tool.DecodeOptions(v)
	*e = extraArgs(options)
	return err
}

// portRange is an inclusive range of TCP ports.
type portRange struct{ first, last int }

func (*portRange) TypeName() string { return "range" }

func (r portRange) String() string { return fmt.Sprintf("%d-%d", r.first, r.last) }

func (r *portRange) Decode(v any) error {
	low, high, isRange := strings.Cut(value.Text(v), "-")
	if !isRange {
		high = low
	}
	r.first, _ = strconv.Atoi(strings.TrimSpace(low))
	r.last, _ = strconv.Atoi(strings.TrimSpace(high))
	if r.first < 1 || r.last < r.first || r.last > 65535 {
		return fmt.Errorf("%s is not a range of TCP ports, such as 18515-18615", value.Repr(v))
	}
	return nil
}

// namedPair is a client and a server.
type namedPair [2]string

func (*namedPair) TypeName() string { return "pair" }

func (p *namedPair) Decode(v any) error {
	ends, _ := v.([]any)
	if text, ok := v.(string); ok {
		ends = lists.Map(hostlist.Split(text, '+'), func(end string) any { return end })
	}
	if keyed, ok := v.(*value.Dict); ok && keyed.Len() == 2 {
		client, _ := keyed.Get("client")
		server, _ := keyed.Get("server")
		ends = []any{client, server}
	}
	if len(ends) != 2 || ends[0] == nil || ends[1] == nil {
		return fmt.Errorf("%s is not a client and a server, such as node1/mlx5_0+node2/mlx5_0", value.Repr(v))
	}
	*p = namedPair{value.Text(ends[0]), value.Text(ends[1])}
	return nil
}

// gpuChoice maps devices to the indexes of GPUs. The key "" is for the rest.
type gpuChoice map[string]int

func (*gpuChoice) TypeName() string { return "integer or mapping" }

func (g *gpuChoice) Decode(v any) error {
	byDevice, ok := v.(*value.Dict)
	if !ok {
		byDevice = value.NewDict("", v)
	}
	*g = gpuChoice{}
	for device, given := range byDevice.All() {
		index, err := strconv.Atoi(value.Text(given))
		if err != nil || index < 0 {
			return fmt.Errorf("%s is not the index of a GPU", value.Repr(given))
		}
		(*g)[value.Text(device)] = index
	}
	return nil
}
