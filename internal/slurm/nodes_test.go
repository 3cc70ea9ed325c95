package slurm

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"rdmarun/transport"
)

func TestJobHosts(t *testing.T) {
	const nodes = "row|n1|n1|10.0.0.1|mixed||all*|up|infinite|1-infinite|none\nrow|n2|n2|10.0.0.2|mixed||all*|up|infinite|1-infinite|none\n" +
		"row|n3|n3|10.0.0.3|idle||all*|up|infinite|1-infinite|none\n"
	for _, c := range []struct{ id, queue, want string }{
		{"7", "row|RUNNING|n[1-2]\n", "[n1 10.0.0.2] true"},
		{"7", "row|COMPLETED|n2\nrow|RUNNING|n1\nrow|PENDING|\n", "[n1] true"},
		{"7_1", "row|COMPLETED|n1\n", "[n1] false"},
		{"7", "row|PENDING|\n", "job 7 is pending"},
		{"7", "row|RUNNING|n[2-3]\n", "lacks these nodes of job 7: n3"},
		{"7", "", "does not list job 7"},
		{"7,8", "", "not a job's id"},
	} {
		client := Client{Run: func(_ context.Context, command transport.Command) (transport.Result, error) {
			if strings.Contains(command.Script, "--jobs="+c.id) {
				return transport.Result{Stdout: []byte(c.queue)}, nil
			}
			return transport.Result{Stdout: []byte(nodes)}, nil
		}}
		if got := fmt.Sprint(client.JobHosts(t.Context(), c.id, []string{"login", "n1", "10.0.0.2"})); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.queue, got, c.want)
		}
	}
}
