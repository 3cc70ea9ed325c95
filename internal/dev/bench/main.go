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
)

// bench is one run's settings.
type bench struct {
	rdmarun, ansible, mitogen string
	bareLogin, released       string
	simulator                 string
	// slowRerun has Ansible and Mitogen run a second time.
	slowRerun            bool
	repeats, slowRepeats int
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
		{"folder", (*bench).folderCopy}, {"loop", (*bench).loop}, {"fetch", (*bench).fetch}, {"output", (*bench).output},
		{"engine", (*bench).engine}, {"facts", (*bench).facts},
		{"exec", (*bench).exec}, {"push", (*bench).push}, {"distant", (*bench).distant}, {"round", (*bench).round},
		{"tasks", (*bench).tasks}, {"bundle", (*bench).bundle}, {"data", (*bench).data}, {"reports", (*bench).reports},
		{"steps", (*bench).steps}, {"validate", (*bench).validation}, {"hosts", (*bench).hosts},
	}
}

func main() {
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
	flags.StringVar(&b.bareLogin, "barelogin", "bin/barelogin", "the binary that only logs in and runs a command")
	flags.StringVar(&b.simulator, "rdmasim", "bin/rdmasim", "the binary that runs simulated hosts and their tools")
	flags.StringVar(&b.released, "released", "", "the binary of the last release, which .ci/released prints")
	flags.StringVar(&b.ansible, "ansible", "", "the `folder` that .ci/ansible prints")
	flags.StringVar(&b.mitogen, "mitogen", "", "the `folder` that .ci/mitogen prints")
	flags.IntVar(&b.repeats, "repeats", 3, "how often to run rdmarun and the quick peers")
	flags.IntVar(&b.slowRepeats, "slow-repeats", 1, "how often to run Ansible and Mitogen; 0 leaves them out")
	flags.BoolVar(&b.slowRerun, "slow-rerun", true, "also time the rerun of Ansible and Mitogen")
	flags.IntVar(&b.shrink, "shrink", 1, "divide hosts, tasks and bytes by this, for a try that judges nothing")
	only := flags.String("rows", strings.Join(names, ","), "what to measure")
	dataHosts := flags.Int(dataFlag, 0, "only validate this `many` hosts as pure data, as the row data does")
	faultyHosts := flags.Int(faultyFlag, 0, "only leave the nights of this `many` faulty hosts in the working directory, as the row reports does")
	recheckHosts := flags.Int(recheckFlag, 0, "only recheck the nights of this `many` faulty hosts as pure data, as the row reports does")
	_ = flags.Parse(args) // It exits by itself.
	chosen := strings.Split(*only, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("-rows: %q is none of %s", chosen[i], strings.Join(names, ", "))
	}
	if b.repeats < 1 || b.shrink < 1 || b.slowRepeats < 0 || flags.NArg() > 0 {
		return errors.New("-repeats and -shrink take 1 or more, -slow-repeats 0 or more, and there are no operands")
	}
	for _, binary := range []*string{&b.rdmarun, &b.bareLogin, &b.simulator} {
		if *binary, err = filepath.Abs(*binary); err != nil {
			return err
		}
	}
	if b.folder, err = os.MkdirTemp("", "rdmarun-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if *dataHosts > 0 {
		return validateData(*dataHosts, b.folder, stdout)
	}
	if *faultyHosts > 0 {
		return faultyNights(*faultyHosts, faultyFolder(*faultyHosts), stdout)
	}
	if *recheckHosts > 0 {
		return recheckData(*recheckHosts, faultyFolder(*recheckHosts), stdout)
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
