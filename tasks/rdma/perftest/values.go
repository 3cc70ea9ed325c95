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

// FindingValue is a finding as a registered result has it.
func FindingValue(finding record.Finding) any {
	return value.NewDict(
		"severity", string(finding.Severity), "code", finding.Code, "ports", []string(finding.Ports),
		"summary", finding.Summary, "fix", finding.Fix,
	)
}
