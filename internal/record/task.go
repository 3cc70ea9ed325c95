package record

// Task is one task of a play, run on one batch of hosts.
type Task struct {
	Play    string `json:"play"`
	Name    string `json:"name"`
	Module  string `json:"module"`
	Handler bool   `json:"handler,omitempty"`
	// Place is the task's file, line and column.
	Place   string           `json:"place,omitempty"`
	Seconds float64          `json:"seconds"`
	Results List[TaskResult] `json:"results"`
	// Overlaps tells a Progress that this is one host's task, and that other hosts may be at others.
	Overlaps bool `json:"-"`
}

// TaskStatus is how a task ended on one host.
type TaskStatus string

// The statuses of a task. An ignored task failed under ignore_errors.
const (
	TaskOK          TaskStatus = "ok"
	TaskChanged     TaskStatus = "changed"
	TaskSkipped     TaskStatus = "skipped"
	TaskFailed      TaskStatus = "failed"
	TaskIgnored     TaskStatus = "ignored"
	TaskUnreachable TaskStatus = "unreachable"
	TaskInterrupted TaskStatus = "interrupted"
)

// TaskResult is what a task did on one host.
type TaskResult struct {
	Host    string     `json:"host"`
	Status  TaskStatus `json:"status"`
	Seconds float64    `json:"seconds"`
	// Message is for the operator: why the task failed, or what debug says.
	Message string `json:"message,omitempty"`
	// Output is the end of a failed command's output, or with -v the whole result.
	Output   string       `json:"output,omitempty"`
	Warnings List[string] `json:"warnings"`
	// Diff is a unified diff of the changes, with --diff.
	Diff string `json:"diff,omitempty"`
}
