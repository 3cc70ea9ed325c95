package record

// Progress hears of a run as it goes. Its methods are called from many
// goroutines.
type Progress interface {
	PlayStarted(name string, hosts []string)
	// TaskStarted is given the task without its results. One task runs at a time,
	// unless they are marked Overlaps: then each host starts and finishes its own.
	TaskStarted(task Task, hosts []string)
	// HostFinished is called as each host ends the current task.
	HostFinished(result TaskResult)
	// TaskFinished is given the results of all hosts, in inventory order.
	TaskFinished(task Task)
	// Transferred is called often while a large file goes to a host.
	Transferred(host, file string, sent, total int64)
	RoundStarted(round Round)
	RoundFinished(round Round, tests []Test)
	// Tell says what the run is about to do, or waits for. A title makes it a section of its own.
	Tell(title string, lines []string)
	// Warn tells of something that belongs to no one result.
	Warn(message string)
}

// Round is a set of tests that run at once.
type Round struct {
	Number int
	// Purpose is a few words, such as "reverse direction".
	Purpose string
	Tests   int
	// Seconds is how long the traffic should last.
	Seconds float64
	// Planned counts the rounds that its pattern has still to run. Retests may add more.
	Planned int
}
