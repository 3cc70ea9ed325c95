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

// Deadline is when the job is killed. Ansible gives any job five seconds and a
// little, and playbooks rest on that: "sleep 2; reboot" is commonly given async: 1.
func (a Async) Deadline() time.Duration {
	deadline := max(a.Limit, 5*time.Second) + time.Second
	if a.Poll > 0 {
		deadline = min(deadline, (a.Limit+a.Poll-1)/a.Poll*a.Poll)
	}
	return deadline
}

// Expired is the error of a task that waited for its job until the deadline.
func (a Async) Expired() error {
	return fmt.Errorf("async task did not complete within the requested time - %gs", a.Limit.Seconds())
}
