// Package slurm reads a Slurm cluster's state, holds its nodes while they are
// measured, and drains and resumes them. It is handed a function that runs
// commands, and asks only for output whose format it gives itself.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
	"rdmarun/transport"
)

// Runner runs a command on one machine.
type Runner func(context.Context, transport.Command) (transport.Result, error)

// Source starts the name of an inventory that Slurm gives.
const Source = "slurm:"

// IsSource reports whether an inventory's name stands for Slurm's nodes.
func IsSource(name string) bool { return strings.HasPrefix(name, Source) }

// Client runs Slurm's commands.
type Client struct {
	Run Runner
	// Push is set where Run works on another machine, and sends a file there.
	Push func(context.Context, transport.Push) (bool, error)
}

// NewClient returns a client that runs the commands on target. Each has a connection
// of its own: they are few, and allocations would use up the sessions of a shared one.
func NewClient(dialer *transport.Dialer, target transport.Target) *Client {
	c := &Client{Run: func(ctx context.Context, command transport.Command) (transport.Result, error) {
		conn := dialer.Conn(target)
		defer conn.Close()
		return conn.Run(ctx, command)
	}}
	if !target.Local {
		c.Push = func(ctx context.Context, push transport.Push) (bool, error) {
			conn := dialer.Conn(target)
			defer conn.Close()
			return conn.Push(ctx, push)
		}
	}
	return c
}

// commandTimeout allows for a backup controller to take over.
const commandTimeout = 3 * time.Minute

// plainEnvironment drops the user's filters, which would hide nodes and jobs.
const plainEnvironment = `unset SINFO_PARTITION SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_STATES SQUEUE_USERS
unset SCANCEL_ACCOUNT SCANCEL_INTERACTIVE SCANCEL_NAME SCANCEL_PARTITION SCANCEL_QOS SCANCEL_STATE SCANCEL_USER SCANCEL_WCKEY
export LC_ALL=C
`

func (c *Client) output(ctx context.Context, words ...string) (string, error) {
	result, err := c.Run(ctx, transport.Command{Script: plainEnvironment + transport.Quote(words...), Timeout: commandTimeout})
	return string(result.Stdout), failure(words[0], result, err)
}

var errorPrefix = regexp.MustCompile(`^\w+: (error|fatal): `)

// failure returns nil for a program that succeeded, and otherwise its errors.
func failure(program string, result transport.Result, err error) error {
	const notFound, mostLines = 127, 3
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", program, err)
	case result.Truncated:
		return fmt.Errorf("%s: the output is too large", program)
	case result.Status == 0:
		return nil
	case result.Status == notFound:
		return fmt.Errorf("%s is not on the PATH; --slurm-login names a host that has Slurm's commands", program)
	}
	var errs, rest []string
	for line := range strings.Lines(cmp.Or(string(result.Stderr), string(result.Stdout))) {
		if line = strings.TrimSpace(line); errorPrefix.MatchString(line) {
			errs = append(errs, errorPrefix.ReplaceAllString(line, ""))
		} else if line != "" {
			rest = append(rest, line)
		}
	}
	if len(errs) == 0 {
		errs = rest
	}
	said := strings.Join(errs[max(0, len(errs)-mostLines):], "; ")
	return fmt.Errorf("%s: %s", program, cmp.Or(said, fmt.Sprintf("exit status %d", result.Status)))
}

// Look returns the nodes and partitions.
func (c *Client) Look(ctx context.Context) (*Cluster, error) {
	listing, err := c.output(ctx, "sinfo", "--all", "--Node", "--noheader", "--format="+nodeFormat)
	if err != nil {
		return nil, err
	}
	return parseNodes(listing)
}

// lookWithJobs also finds who is on each node.
func (c *Client) lookWithJobs(ctx context.Context) (*Cluster, error) {
	cluster, err := c.Look(ctx)
	if err != nil {
		return nil, err
	}
	listing, err := c.output(ctx, "squeue", "--all", "--noheader", "--states=running,suspended,completing,configuring", "--format="+jobFormat)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.addJobs(listing)
}

var reservedNodes = regexp.MustCompile(`\sNodes=(\S+)`)

func (c *Client) reserved(ctx context.Context, reservation string) (map[string]bool, error) {
	text, err := c.output(ctx, "scontrol", "--oneliner", "show", "ReservationName="+reservation)
	if err != nil {
		return nil, err
	}
	match := reservedNodes.FindStringSubmatch(text)
	if match == nil {
		return nil, errors.New("scontrol: " + cmp.Or(strings.TrimSpace(text), "the reservation has no nodes"))
	}
	names, err := hostlist.Expand(match[1])
	return lists.Set(names), err
}

func (c *Client) update(ctx context.Context, node string, settings ...string) error {
	_, err := c.output(ctx, append([]string{"scontrol", "update", "NodeName=" + node}, settings...)...)
	return err
}
