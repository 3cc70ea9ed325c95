// Bench measures rdmarun beside its peers, and prints the table of docs/performance.md.
// It exits 1 if a target is missed, a tool fails, or the tools leave different files.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rdmarun/internal/lists"
	"rdmarun/internal/sim"
)

// bench is one run's settings.
type bench struct {
	rdmarun, ansible, mitogen string
	repeats, slowRepeats      int
	// shrink divides every count of hosts, tasks and bytes.
	shrink int
	// folder holds the run's files.
	folder string
	log    io.Writer
}

// trial makes some rows of the table.
type trial struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
}

func trials() []trial {
	return []trial{
		{"exec", (*bench).exec}, {"push", (*bench).push}, {"distant", (*bench).distant}, {"round", (*bench).round},
		{"tasks", (*bench).tasks}, {"bundle", (*bench).bundle}, {"data", (*bench).data}, {"steps", (*bench).steps},
		{"hosts", (*bench).hosts},
	}
}

func main() {
	if status, acted := sim.Dispatch(); acted {
		os.Exit(status)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	names := lists.Map(trials(), func(t trial) string { return t.name })
	b := &bench{log: stderr}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&b.rdmarun, "rdmarun", "bin/rdmarun", "the binary to measure")
	flags.StringVar(&b.ansible, "ansible", "", "the `folder` that .ci/ansible prints")
	flags.StringVar(&b.mitogen, "mitogen", "", "the `folder` that .ci/mitogen prints")
	flags.IntVar(&b.repeats, "repeats", 3, "how often to run rdmarun and the quick peers")
	flags.IntVar(&b.slowRepeats, "slow-repeats", 1, "how often to run Ansible and Mitogen; 0 leaves them out")
	flags.IntVar(&b.shrink, "shrink", 1, "divide hosts, tasks and bytes by this, for a try that judges nothing")
	only := flags.String("rows", strings.Join(names, ","), "what to measure")
	dataHosts := flags.Int(dataFlag, 0, "only validate this `many` hosts as pure data, as the row data does")
	_ = flags.Parse(args) // It exits by itself.
	chosen := strings.Split(*only, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("-rows: %q is none of %s", chosen[i], strings.Join(names, ", "))
	}
	if b.repeats < 1 || b.shrink < 1 || b.slowRepeats < 0 || flags.NArg() > 0 {
		return errors.New("-repeats and -shrink take 1 or more, -slow-repeats 0 or more, and there are no operands")
	}
	if b.rdmarun, err = filepath.Abs(b.rdmarun); err != nil {
		return err
	}
	if b.folder, err = os.MkdirTemp("", "rdmarun-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if *dataHosts > 0 {
		return validateData(*dataHosts, b.folder, stdout)
	}
	return b.report(ctx, chosen, stdout)
}

// report goes on after a trial that fails, since the others take minutes.
func (b *bench) report(ctx context.Context, chosen []string, out io.Writer) error {
	var rows []row
	var failures []error
	for _, t := range trials() {
		if !slices.Contains(chosen, t.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintln(b.log, t.name)
		more, err := t.run(b, ctx)
		if rows = append(rows, more...); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
			fmt.Fprintln(b.log, "  failed:", err)
		}
	}
	judged := b.shrink == 1
	for _, r := range rows {
		if judged && r.verdict() == missed {
			failures = append(failures, fmt.Errorf("missed: %s", r.work))
		}
	}
	fmt.Fprint(out, "\n", table(rows, judged))
	return errors.Join(append(failures, ctx.Err())...)
}

// scaled shrinks a count, but not below the two that a pair of hosts needs.
func (b *bench) scaled(count int) int { return max(2, count/b.shrink) }
