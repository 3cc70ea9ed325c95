package record

// NodeAction is what a run did about one node in Slurm, or held back from.
type NodeAction struct {
	Host string `json:"host"`
	// Action is "drain" or "resume".
	Action string `json:"action"`
	Done   bool   `json:"done"`
	// Reason is the one given to Slurm, or why the action was not done.
	Reason string `json:"reason"`
}
