package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"rdmarun/transport"
)

const fetchedFile, fetchPlaybook = "fetched", "fetch.yaml"

func (b *bench) fetch(ctx context.Context) ([]row, error) {
	if err := b.write(fetchPlaybook, playHeading+"  - fetch: {src: "+resultPath+", dest: "+fetchedFile+", flat: true}\n"); err != nil {
		return nil, err
	}
	c, err := b.openCluster(ctx, 1)
	if err != nil {
		return nil, err
	}
	near, err := c.raceToFetch(ctx, "", func() *exec.Cmd { return c.playbook(fetchPlaybook) },
		func() *exec.Cmd {
			return c.InnerCommand("scp", "-F", tunedSSH, c.addresses()+":"+resultPath, fetchedFile)
		})
	if c.Close(); err != nil {
		return nil, err
	}
	d, err := b.openDistantHost(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	far, err := d.raceToFetch(ctx, atDelay, func() *exec.Cmd { return d.playbook(fetchPlaybook) },
		func() *exec.Cmd { return d.Command("scp", d.sshArgs("127.0.0.1:"+resultPath, fetchedFile)...) })
	if err != nil {
		return nil, err
	}
	return []row{near, far}, nil
}

func (c *cluster) raceToFetch(ctx context.Context, where string, rdmarun, scp func() *exec.Cmd) (row, error) {
	mebibytes, local := c.bench.scaled(256), c.bench.path(fetchedFile)
	said, err := c.everywhere(ctx, fmt.Sprintf("head -c %dM /dev/urandom >%s; openssl dgst -sha256 -r <%[2]s", mebibytes, resultPath))
	if err != nil {
		return row{}, err
	}
	tools := []*contender{{name: "rdmarun", command: rdmarun}, {name: "scp", command: scp}}
	for turn := range c.bench.repeats * len(tools) {
		tool := tools[turn%len(tools)]
		// As in clearResult.
		if err := errors.Join(os.WriteFile(local, make([]byte, mebibytes<<20), 0o600), os.Remove(local)); err != nil {
			return row{}, err
		}
		if err := c.measure(ctx, tool.name, tool.command(), &tool.costs); err != nil {
			return row{}, err
		}
		fetched, err := transport.FileSource(local)
		if err := errors.Join(err, os.Remove(local)); err != nil {
			return row{}, err
		}
		if !strings.HasPrefix(said[0], fetched.SHA256()) {
			return row{}, fmt.Errorf("%s fetched another file", tool.name)
		}
	}
	work := fmt.Sprintf("A verified fetch of %d MiB%s, against scp", mebibytes, where)
	return against(work, tools[0].costs, tools[1].costs, target{must: 1, aim: 1.5}), nil
}

func (b *bench) output(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, 4)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	megabytes := b.scaled(15)
	if err := b.write("output.yaml", fmt.Sprintf("%s  - shell: seq 9999999 | head -c %dMB\n", playHeading, megabytes)); err != nil {
		return nil, err
	}
	var spent costs
	for range b.repeats {
		if err := c.measure(ctx, "rdmarun", c.playbook("output.yaml"), &spent); err != nil {
			return nil, err
		}
	}
	return []row{{
		work: fmt.Sprintf("Memory while four hosts print %d MB each, unregistered", megabytes), ours: spent.seconds.spread().in(" s"),
		processor: processorTimes(spent), result: spent.mebibytes.spread(), unit: " MiB", target: target{must: 100, atMost: true},
	}}, nil
}
