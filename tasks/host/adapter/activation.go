package adapter

import (
	"context"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/job"
	"rdmarun/transport"
)

// The choices of an argument activate, besides "reset".
const (
	None   = "none"
	Reboot = "reboot"
)

// Activation puts what was written to some cards to use. Without cards it does nothing.
type Activation struct {
	Restarting
	// How is "reset" or Reboot.
	How   string
	Cards []Card
	// MFT is set if the host has the vendor's tools rather than mstflint's.
	MFT bool
}

func (a Activation) resetStep() disruption.Step {
	var functions []string
	for _, card := range a.Cards {
		functions = append(functions, card.Functions...)
	}
	return a.Step("reset the cards", functions...)
}

// Check refuses an activation that would do harm. It changes nothing.
func (a Activation) Check(ctx context.Context, host *module.Host) error {
	switch {
	case len(a.Cards) == 0:
		return nil
	case a.How == Reboot:
		return a.CheckReboot(ctx, host)
	}
	return a.resetStep().Check(ctx, host)
}

// Do resets the cards or reboots the host, and waits for the ports.
func (a Activation) Do(ctx context.Context, host *module.Host, workspace *job.Workspace, result *module.Result) error {
	switch {
	case len(a.Cards) == 0:
		return nil
	case a.How == Reboot:
		return a.Reboot(ctx, host, result)
	}
	tool := "mstfwreset"
	if a.MFT {
		tool = "mlxfwreset"
	}
	resets := lists.Map(a.Cards, func(card Card) string {
		// Level 3 restarts the driver and the PCI link. The default may be a reboot.
		return transport.Quote(tool, "-d", card.Address(), "-y", "-l", "3", "reset") + " || { " +
			transport.Quote("echo", card.Address()+" did not reset; a reboot or a power cycle will load its firmware and settings") + "; exit 1; }"
	})
	return a.Disrupt(ctx, host, a.resetStep(), result, func() error {
		return workspace.Do(ctx, RestartJob("resetting the cards", strings.Join(resets, "\n")))
	})
}
