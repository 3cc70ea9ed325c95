package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// Fabric is a Cluster of guests that share a second network.
type Fabric struct {
	*Cluster
	Guests []*Guest
}

// Boot starts guests and waits until systemd has started all their units. It
// tells log of long waits. The caller must Close the result.
func Boot(ctx context.Context, recipe Recipe, count int, log io.Writer) (_ *Fabric, err error) {
	if err := checkMachine(qemu); err != nil {
		return nil, err
	}
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("%w: the guest image is built from this machine's packages, which must be amd64", ErrUnavailable)
	}
	lock, err := lockLab(ctx, log)
	if err != nil {
		return nil, err
	}
	c, err := newCluster(count)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	c.cleanups = append([]func(){func() { _ = lock.Close() }}, c.cleanups...)
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	image, err := recipe.image(ctx, log)
	if err != nil {
		return nil, err
	}

	fmt.Fprintf(log, "Booting %d guests under QEMU.\n", count)
	if err := writeGuestVariables(c.Home); err != nil {
		return nil, err
	}
	fabric := &Fabric{Cluster: c}
	for i, host := range c.Hosts {
		guest := &Guest{Host: host, FabricAddress: fabricSubnet + strconv.Itoa(i+1), number: i + 1, cluster: c}
		host.run = guest.runOverSSH
		if err := guest.start(ctx, image, recipe); err != nil {
			return nil, err
		}
		fabric.Guests = append(fabric.Guests, guest)
	}
	if err := fabric.Each(ctx, func(ctx context.Context, g *Guest) error { return g.awaitBoot(ctx, "") }); err != nil {
		return nil, err
	}
	return fabric, nil
}

// guestVariables keep little in flight. On a shaped link perftest's usual queue
// outlasts the retransmit timer, and the test stalls.
const guestVariables = `rdma_perftest_size: 65536
rdma_perftest_qps: 1
rdma_perftest_tx_depth: 2
rdma_perftest_duration: 6
rdma_perftest_extra_args: -u 20
`

func writeGuestVariables(home string) error {
	folder := filepath.Join(home, "group_vars")
	return errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(filepath.Join(folder, "all.yaml"), []byte(guestVariables), 0o600))
}

// Shape limits every guest to the same rate.
func (f *Fabric) Shape(ctx context.Context, megabits int) error {
	return f.Each(ctx, func(ctx context.Context, g *Guest) error { return g.Shape(ctx, megabits) })
}

// Each calls do for all guests at once, and returns the first error.
func (f *Fabric) Each(ctx context.Context, do func(context.Context, *Guest) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, guest := range f.Guests {
		group.Go(func() error { return do(ctx, guest) })
	}
	return group.Wait()
}
