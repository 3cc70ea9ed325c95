package perftest

import (
	"slices"
	"strconv"

	"rdmarun/internal/rdma"
	"rdmarun/transport"
)

// Through returns a command of infiniband-diags that uses the port.
func Through(port *rdma.Port, tool string, words ...string) string {
	return transport.Quote(slices.Concat([]string{tool, "-C", port.Device, "-P", strconv.Itoa(port.Number)}, words)...)
}
