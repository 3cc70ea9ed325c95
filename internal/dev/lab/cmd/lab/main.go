// Lab boots four Soft-RoCE guests and has rdmarun validate them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"rdmarun/internal/dev/lab"
)

const megabits = 20

func main() {
	binary := flag.String("rdmarun", "bin/rdmarun", "the binary to run")
	hold := flag.Bool("hold", false, "run nothing, and keep the guests until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *hold, flag.Args())
	stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit == err { //nolint:errorlint // only rdmarun's own status is passed on
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, hold bool, extra []string) error {
	fabric, err := lab.Boot(ctx, lab.SoftRoCE(), 4, os.Stdout)
	if err != nil {
		return err
	}
	defer fabric.Close()
	if err := fabric.Shape(ctx, megabits); err != nil {
		return err
	}
	fmt.Printf("The guests are up, with links shaped to %d Mb/s so that results repeat.\n", megabits)
	validate := fabric.Command(binary, append([]string{"validate", "-i", fabric.Inventory}, extra...)...)
	if hold {
		fmt.Printf("Try:\n  HOME=%s %s\nInterrupt to end them.\n", fabric.Home, validate)
		<-ctx.Done()
		return nil
	}
	validate.Stdout, validate.Stderr = os.Stdout, os.Stderr
	if err := validate.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = validate.Process.Signal(syscall.SIGTERM) })()
	return validate.Wait()
}
