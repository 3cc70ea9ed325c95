//go:build lab

package e2e_test

import (
	"context"
	"testing"

	"rdmarun/internal/dev/lab"
)

// megabits is the rate to which every guest is shaped when a test starts.
const megabits = 20

// booted is shared, as a boot takes a minute. Its tests must not run in parallel.
var booted struct {
	fabric *lab.Fabric
	err    error
}

// guests returns four healthy guests, booting them on first use.
func guests(t *testing.T) *lab.Fabric {
	t.Helper()
	if booted.fabric == nil && booted.err == nil {
		booted.fabric, booted.err = lab.Boot(t.Context(), lab.SoftRoCE(), 4, t.Output())
	}
	lab.Require(t, booted.err)
	lab.Require(t, booted.fabric.Each(t.Context(), mend))
	return booted.fabric
}

func closeGuests() {
	if booted.fabric != nil {
		booted.fabric.Close()
		booted.fabric = nil
	}
}

// mend undoes the faults that tests plant.
func mend(ctx context.Context, guest *lab.Guest) error {
	guest.Restore()
	if err := guest.SetPortMTU(ctx, lab.FabricMTU); err != nil {
		return err
	}
	return guest.Shape(ctx, megabits)
}
