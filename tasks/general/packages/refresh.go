package packages

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
)

// Refreshing is the arguments of a module that runs apt-get update.
type Refreshing struct {
	Retries  int `arg:"update_cache_retries" default:"5" min:"1" doc:"How many times to try to refresh the lists."`
	MaxDelay int `arg:"update_cache_retry_max_delay,seconds" default:"12" min:"0" doc:"The most seconds between two tries."`
}

// Refresh runs apt-get update, and fails if any source cannot be read.
func (r Refreshing) Refresh(ctx context.Context, host *module.Host) error {
	return refresh{Refreshing: r, host: host, lockSeconds: defaultLockSeconds}.run(ctx)
}

// refresh is the part of an apt task that comes before any package.
type refresh struct {
	Refreshing
	host                      *module.Host
	lockSeconds, validSeconds int
	// alone is set if the task has nothing else to do.
	wanted, alone bool
}

func (r refresh) run(ctx context.Context) error {
	wish := request{lockSeconds: r.lockSeconds, options: []string{"-o", "APT::Update::Error-Mode=any"}}
	for try, pause := 1, time.Second; ; try, pause = try+1, min(2*pause, time.Hour) {
		var result module.Result
		err := task{request: wish, host: r.host}.run(ctx, r.host.Run, apt{wish}, []string{apt{wish}.refreshCommand()}, &result)
		if err == nil {
			return nil
		}
		stderr, _ := result.Values.Get("stderr")
		// Waiting cures neither a lack of rights nor a source that is wrongly written or signed.
		if text, _ := stderr.(string); try >= r.Retries || !strings.Contains(text, "Failed to fetch") {
			return fmt.Errorf("refreshing the lists of packages: %w", err)
		}
		if err := clock.Sleep(ctx, min(pause, clock.Seconds(r.MaxDelay))); err != nil {
			return err
		}
	}
}

//go:embed lists.sh
var describeLists script.File

type aptCache struct {
	updated, age int64
	content      string
}

func (r refresh) look(ctx context.Context) (aptCache, error) {
	said, err := script.Ask(ctx, r.host, "looking at the lists of packages", describeLists.Text())
	now, _ := strconv.ParseInt(said.Line("now"), 10, 64)
	updated, _ := strconv.ParseInt(said.Line("time"), 10, 64)
	return aptCache{updated, now - updated, said.Text("lists")}, err
}

func (r refresh) plan(ctx context.Context) (module.Plan, error) {
	var plan module.Plan
	before, err := r.look(ctx)
	plan.Result.Set("cache_updated", false)
	plan.Result.Set("cache_update_time", before.updated)
	if err != nil || !r.wanted || before.content != "" && before.age >= 0 && before.age < int64(r.validSeconds) || r.host.CheckMode && !r.alone {
		return plan, err
	}
	plan.Unpredictable = true
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		result.Changed = false
		if err := r.run(ctx); err != nil {
			return err
		}
		after, err := r.look(ctx)
		result.Changed = err == nil && r.alone && after.content != before.content
		result.Set("cache_updated", true)
		result.Set("cache_update_time", after.updated)
		return err
	}
	return plan, nil
}
