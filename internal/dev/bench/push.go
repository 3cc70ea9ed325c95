package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
)

const payloadFile, pushPlaybook = "payload", "push.yaml"

// stagePayload writes a file that does not compress, and a playbook that sends it.
func (c *cluster) stagePayload(size int64) error {
	b := c.bench
	c.resultSize = size
	file, err := os.Create(b.path(payloadFile))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	// Unless it is synced now, the kernel writes it back during a measurement.
	return errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close(), b.write(pushPlaybook,
		playHeading+"  - copy: {src: "+payloadFile+", dest: "+resultPath+", mode: '0644'}\n"))
}

func (b *bench) push(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, b.scaled(8))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	mebibytes := b.scaled(256)
	if err := c.stagePayload(int64(mebibytes) << 20); err != nil {
		return nil, err
	}
	return c.race(ctx, fmt.Sprintf("A verified push of %d MiB to %d hosts", mebibytes, len(c.Hosts)),
		&contender{name: "rdmarun", command: func() *exec.Cmd { return c.playbook(pushPlaybook) }},
		&contender{name: "`clush --copy`", wanted: target{must: 1.2, aim: 1.5}, command: func() *exec.Cmd {
			return c.clush("--copy", payloadFile, "--dest", resultPath)
		}},
	)
}

func (b *bench) bundle(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer os.Remove(b.path(payloadFile))
	megabytes := [2]int{b.scaled(400), b.scaled(4000)}
	var spent [2]costs
	for turn := range b.repeats * len(megabytes) {
		i := turn % len(megabytes)
		size := megabytes[i]
		if err := errors.Join(c.stagePayload(int64(size)*1e6), c.clearResult(ctx)); err != nil {
			return nil, err
		}
		if err := c.measure(ctx, fmt.Sprint(size, " MB"), c.playbook(pushPlaybook), &spent[i]); err != nil {
			return nil, err
		}
		if _, err := c.everywhere(ctx, fmt.Sprintf(`[ "$(stat -c %%s %s)" = %d000000 ]; rm %[1]s`, resultPath, size)); err != nil {
			return nil, fmt.Errorf("the bundle did not arrive whole: %w", err)
		}
	}
	work := fmt.Sprintf("From a bundle of %d MB to one of %d MB", megabytes[0], megabytes[1])
	return growth(work, float64(megabytes[1])/float64(megabytes[0]), spent[0], spent[1]), nil
}
