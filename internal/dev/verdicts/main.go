// Command verdicts runs rdmarun validate on every simulated machine with every fault, at
// shares from one port to all, and counts the faults found and missed and the wrong accusations.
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
	"regexp"
	"runtime"
	"runtime/debug"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/lists"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/sim/hardware"
	"rdmarun/report/terminal"
)

type options struct {
	seed   uint64
	chosen func(name string) bool
	// show, if set, receives each run's output, and archives is a folder for their diagnostics archives.
	show     io.Writer
	archives string
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the ports and hosts that faults strike")
	cases := flag.String("case", "", "run only the cases whose name, MACHINE/FAULT/SHARE or MACHINE/healthy[/SHARE], this `pattern` matches")
	show := flag.Bool("show", false, "print each run's output")
	flag.StringVar(&o.archives, "archives", "", "write each run's diagnostics archive below this `folder`")
	flag.Parse()
	if *show {
		o.show = os.Stdout
	}
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	pattern, err := regexp.Compile(*cases)
	var outcomes []outcome
	if err == nil {
		o.chosen = pattern.MatchString
		outcomes, err = measure(ctx, o)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		os.Exit(2)
	}
	if !summarize(os.Stdout, outcomes) {
		fmt.Printf("\nTo see one: make verdicts VERDICTS_FLAGS='-seed %d -show -case NAME'\n", o.seed)
		os.Exit(1)
	}
}

type outcome struct {
	scenario
	score
	// record is kept only beside an archive.
	record *record.Record
}

// measure runs the chosen cases, each machine's in a studio of its own.
func measure(ctx context.Context, o options) ([]outcome, error) {
	models := hardware.Models()
	outcomes := make([][]outcome, len(models))
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(runtime.NumCPU()); o.show != nil {
		group.SetLimit(1)
	}
	for i, model := range models {
		group.Go(func() (err error) {
			outcomes[i], err = measureModel(ctx, model, o)
			return err
		})
	}
	err := group.Wait()
	all := lists.FlatMap(outcomes, lists.Self)
	if err == nil && len(all) == 0 {
		err = errors.New("no case has such a name")
	}
	return all, err
}

func measureModel(ctx context.Context, model hardware.Model, o options) (outcomes []outcome, err error) {
	chosen, err := scenarios(model, o.seed, o.chosen)
	if err != nil || len(chosen) == 0 {
		return nil, err
	}
	s, err := newStudio()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	// One host teaches the studio what will be asked, so that the others take its shortcuts.
	if _, err := s.try(ctx, scenario{model: model, hosts: 1}, options{}); err != nil {
		return nil, err
	}
	for _, ofFault := range lists.GroupBy(chosen, func(c scenario) hardware.FaultKind { return c.kind }) {
		for _, c := range ofFault {
			result, err := s.try(ctx, c, o)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name(), err)
			}
			outcomes = append(outcomes, result)
		}
		if err := s.forget(); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func (s *studio) try(ctx context.Context, c scenario, o options) (outcome, error) {
	sound, soundErr := c.build(nil)
	faulty, err := c.build(c.places)
	if err := errors.Join(soundErr, err); err != nil {
		return outcome{}, err
	}
	planted, err := newTruth(c, sound, faulty)
	if err != nil {
		return outcome{}, err
	}
	for _, machine := range sound {
		s.host(machine).kept = true
	}
	night, past := time.Date(2026, time.March, 1, 2, 0, 0, 0, time.UTC), history.Past{History: &history.History{}}
	if planted.afterSoundRun {
		earlier, err := newCluster(s, sound).validate(ctx, past, night.AddDate(0, 0, -1), moduletest.Silent{}, "")
		if err != nil {
			return outcome{}, err
		}
		past.History.Enter(earlier)
	}
	var progress record.Progress = moduletest.Silent{}
	if o.show != nil {
		fmt.Fprintf(o.show, "\n== %s, as with: %s\n", c.name(), c.command())
		progress = terminal.New(o.show, 0)
	}
	archives := o.archives
	if archives != "" {
		archives = filepath.Join(archives, c.name())
	}
	rec, err := newCluster(s, faulty).validate(ctx, past, night, progress, archives)
	if err != nil {
		return outcome{}, err
	}
	if screen, shown := progress.(*terminal.Terminal); shown {
		screen.Conclude(rec, "")
	}
	result := outcome{scenario: c, score: planted.score(rec)}
	if o.archives != "" {
		result.record = rec
	}
	return result, nil
}

// summarize reports whether every case came out right.
func summarize(out io.Writer, outcomes []outcome) (right bool) {
	right = true
	for _, o := range outcomes {
		if o.missed != "" {
			fmt.Fprintf(out, "missed   %s: %s\n", o.name(), o.missed)
		}
		if o.accused != "" {
			fmt.Fprintf(out, "accused  %s: %s\n", o.name(), o.accused)
		}
		right = right && o.missed == "" && o.accused == ""
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nsimulation\tcases\tno fault\tfound\tmissed\twrongly accused\t")
	row := func(name string, some []outcome) {
		faults, missed := lists.Count(some, func(o outcome) bool { return o.fault }), lists.Count(some, func(o outcome) bool { return o.missed != "" })
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t\n", name, len(some), len(some)-faults, faults-missed, missed, lists.Count(some, func(o outcome) bool { return o.accused != "" }))
	}
	for _, ofModel := range lists.GroupBy(outcomes, func(o outcome) string { return o.model.Name }) {
		row(ofModel[0].model.Name, ofModel)
	}
	row("all", outcomes)
	table.Flush()
	return right
}
