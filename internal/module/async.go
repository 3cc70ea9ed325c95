package module

import (
	"fmt"
	"time"
)

// Async is a task's async and poll keywords.
type Async struct {
	Limit time.Duration
	// Poll is 0 where the task does not wait for its job.
	Poll time.Duration
}

// Deadline is when the job is killed. Ansible looks at a job only now and then,
// and playbooks rest on that slack: "sleep 2; reboot" is commonly given async: 1.
func (a Async) Deadline() time.Duration {
	const hostStep = 5 * time.Second
	roundUp := func(step time.Duration) time.Duration { return (a.Limit + step - 1) / step * step }
	deadline := roundUp(hostStep) + hostStep
	if a.Poll > 0 {
		deadline = min(deadline, roundUp(a.Poll))
	}
	return deadline
}

// AsyncExpired is the error of a job that was killed at its deadline.
func AsyncExpired(deadline time.Duration) error {
	return fmt.Errorf("async task did not complete within the requested time - %.0fs", deadline.Seconds())
}
