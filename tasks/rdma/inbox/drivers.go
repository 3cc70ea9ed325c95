package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/kernel"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const modulesFile = "/etc/modules-load.d/rdmarun-inbox.conf"

func (b inbox) modules() []string {
	if b.Modules != nil && len(b.Modules) == 0 {
		return nil
	}
	names := slices.Clone(b.Modules)
	if b.Modules == nil {
		for _, c := range b.cards {
			names = append(names, c.modules...)
		}
	}
	if names = append(names, "ib_uverbs", "rdma_ucm"); b.hasInfiniBand() {
		names = append(names, "ib_umad", "ib_ipoib")
	}
	return lists.Distinct(lists.Map(names, kernel.Canonical))
}

// needs is false for the driver of a network card beside InfiniBand cards, unless it was asked for.
func (b inbox) needs(name string) bool {
	return b.Modules != nil || !b.hasInfiniBand() || !slices.ContainsFunc(b.cards, func(c card) bool { return !c.infiniBand && slices.Contains(c.modules, name) })
}

// moduleStates has a section for each module.
func (b inbox) moduleStates(ctx context.Context) (converge.Seen, error) {
	return converge.Read(ctx, b.host, kernel.ModuleState.Text()+"for name in "+transport.Quote(b.modules()...)+`; do section "$name"; module_state "$name"; done`, modulesFile)
}

func (b inbox) loadModules(ctx context.Context, work *converge.Work) error {
	if len(b.modules()) == 0 {
		return nil
	}
	seen, err := b.moduleStates(ctx)
	if err != nil {
		return err
	}
	text := converge.Banner
	for _, name := range b.modules() {
		switch state := seen.Line(name); {
		case state == "missing" && !b.needs(name):
			work.Warn("the kernel has no %s, so its card has no RDMA", name)
			continue
		case state == "missing":
			if err := work.Missing(fmt.Errorf("the kernel %s has no module %s: a cloud kernel lacks RDMA drivers, and newer releases drop those of old cards", b.kernel, name)); err != nil {
				return err
			}
			fallthrough
		case state == "available":
			work.Diff("module "+name, "not loaded", "loaded")
			work.Command(name+" is not loaded", "loading "+name, transport.Quote("modprobe", name))
		}
		text = converge.Append(text, name)
	}
	return work.Write(ctx, seen, converge.File{Path: modulesFile, Text: text})
}

// confirm looks at the outcome. If changes are pending, there is none yet.
func (b inbox) confirm(ctx context.Context, pending bool) (module.Plan, error) {
	var plan module.Plan
	result := &plan.Result
	result.Set("modules", value.Strings(b.modules()))
	result.Set("packages", value.Strings(slices.Concat(b.packages(), b.tools())))
	if len(b.cards) == 0 && b.Modules == nil {
		result.Warnings = append(result.Warnings, "the host has no RDMA card that rdma_inbox knows, so no driver was loaded: name one in modules")
	}
	if pending {
		b.reportCards(result)
		return plan, nil
	}
	// A driver registers its devices some time after it is loaded.
	err := clock.Poll(ctx, clock.Seconds(b.Timeout), time.Second/2, time.Second/2, func() (bool, error) {
		seen, err := converge.Read(ctx, b.host, listFunctions.Text())
		b.cards = parseCards(seen.Text("functions"))
		return len(b.failedCards()) == 0 || b.host.CheckMode, err
	})
	if err != nil {
		return plan, err
	}
	b.reportCards(result)
	if failed := b.failedCards(); len(failed) > 0 {
		return plan, fmt.Errorf("the driver is loaded, but there is no RDMA device for %s: see dmesg, and whether the card's firmware has RDMA switched on", strings.Join(failed, ", "))
	}
	for _, c := range b.cards {
		if len(c.devices) == 0 {
			result.Warnings = append(result.Warnings, c.String()+" has no RDMA device")
		}
	}
	return plan, b.confirmPerftest(ctx, result)
}

func (c card) String() string { return "the " + c.name + " card at " + c.address }

// failedCards excuses a card whose driver was not asked for, and a network card
// beside one that works.
func (b inbox) failedCards() []string {
	var failed []string
	oneWorks := slices.ContainsFunc(b.cards, func(c card) bool { return len(c.devices) > 0 })
	for _, c := range b.cards {
		driver := c.modules[len(c.modules)-1]
		if len(c.devices) == 0 && slices.Contains(b.modules(), driver) && b.needs(driver) && (c.infiniBand || !oneWorks) {
			failed = append(failed, c.String())
		}
	}
	return failed
}

func (b inbox) reportCards(result *module.Result) {
	cards, devices := []any{}, []string{}
	for _, c := range b.cards {
		cards = append(cards, value.NewDict("address", c.address, "driver", c.name, "devices", value.Strings(c.devices)))
		devices = append(devices, c.devices...)
	}
	result.Set("cards", cards)
	result.Set("devices", value.Strings(devices))
}

func (b inbox) confirmPerftest(ctx context.Context, result *module.Result) error {
	program := "ib_write_bw"
	if b.pushed() {
		program = b.folder() + program
	} else if !slices.ContainsFunc(slices.Concat(b.packages(), b.tools()), func(name string) bool { return strings.HasPrefix(name, "perftest") }) {
		return nil
	}
	// perftest's status is 1 even when it prints its version.
	said, err := script.Ask(ctx, b.host, "running perftest", script.SystemPath+"section found; command -v ib_write_bw\nsection version; "+transport.Quote(program, "--version")+" 2>&1\nexit 0")
	if err != nil {
		return err
	}
	_, version, runs := strings.Cut(said.Text("version"), "Version: ")
	if !runs {
		return fmt.Errorf("%s does not run: %.500s", program, said.Line("version"))
	}
	version, _, _ = strings.Cut(version, "\n")
	result.Set("perftest_version", version)
	if b.pushed() && said.Line("found") != program {
		result.Warnings = append(result.Warnings, fmt.Sprintf("this user's PATH does not lead to %s, so rdma_perftest will not use it: set perftest_prefix, or the PATH", program))
	}
	return nil
}
