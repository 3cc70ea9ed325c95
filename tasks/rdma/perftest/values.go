package perftest

import (
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/record"
)

func testValue(test record.Test) any {
	number := func(n *float64) any {
		if n == nil {
			return nil
		}
		return *n
	}
	return value.NewDict(
		"client", test.Client, "server", test.Server, "status", string(test.Status), "size_bytes", test.SizeBytes,
		"gbps", number(test.Gbps), "min_gbps", number(test.MinGbps), "latency_us", number(test.LatencyUs), "error", value.OrNull(test.Error),
		"variant", value.OrNull(test.Variant), "latency_p99_us", value.OrNull(test.LatencyP99Us),
	)
}
