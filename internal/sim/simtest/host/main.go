// Command host is all that simulated hosts run, and nothing more. Package simtest builds it.
package main

import (
	"fmt"
	"os"
	"syscall"

	"rdmarun/internal/sim"
)

func main() {
	status, acted := sim.Dispatch()
	if !acted {
		fmt.Fprintln(os.Stderr, "this program runs only under the names that the simulator gives it")
		status = 2
	}
	syscall.Exit(status) // os.Exit lingers for a second under the race detector.
}
