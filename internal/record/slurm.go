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

// Proof is how far retests have pinned a fault on a port.
type Proof string

// The proofs. Only failures within one switch rule out the links between switches.
const (
	ProofRetest       Proof = "retest"
	ProofWithinSwitch Proof = "retest_within_switch"
)
