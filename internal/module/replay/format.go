// Package replay keeps what hosts told the modules that judge them, and has the modules judge it again.
//
// A recording is JSON, an entry on each line. A step is one task, or one call of a fleet
// module; it holds the settings of its hosts, and their answers by what was asked.
package replay

import (
	"encoding/json"
	"unicode/utf8"

	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
)

// format rises only with a change that earlier releases would misread.
const format = 1

// header is the first line.
type header struct {
	Format int        `json:"format"`
	Run    record.Run `json:"run"`
	// Hosts are as they stood when the recording was written, without their ports.
	Hosts []record.Host `json:"hosts"`
	Past  []byte        `json:"past"`
	// Entries counts the lines that follow, and Masked those in which a secret was masked.
	Entries int `json:"entries"`
	Masked  int `json:"masked,omitempty"`
}

// entry is any other line. It has one of the pointers.
type entry struct {
	Step int    `json:"step"`
	Host string `json:"host,omitempty"`

	Task     *task         `json:"task,omitempty"`
	Member   *member       `json:"member,omitempty"`
	Variable *variable     `json:"variable,omitempty"`
	Answer   *reply        `json:"answer,omitempty"`
	Test     *test         `json:"test,omitempty"`
	Slurm    *slurm.Memory `json:"slurm,omitempty"`
	// Failed is how the module failed the host.
	Failed *module.Failure `json:"failed,omitempty"`
}

// task begins a step.
type task struct {
	Play   string          `json:"play"`
	Name   string          `json:"name"`
	Module string          `json:"module"`
	Absent []module.Absent `json:"absent,omitempty"`
}

type member struct {
	Arguments record.Values `json:"arguments,omitempty"`
	Address   string        `json:"address,omitempty"`
	CheckMode bool          `json:"check_mode,omitempty"`
	// Outsider marks a host that the module reached for, and Refused says why it could not.
	Outsider bool            `json:"outsider,omitempty"`
	Refused  *module.Failure `json:"refused,omitempty"`
}

// variable is a defined variable, or an expression, that the module asked for.
type variable struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value,omitempty"`
	Err   *module.Failure `json:"error,omitempty"`
}

type reply struct {
	Topic  string `json:"topic"`
	Detail string `json:"detail,omitempty"`
	// Said stands for the Stdout of a script that writes an answer, whose mark lasts only a run.
	Said      map[string][]text `json:"said,omitempty"`
	Stdout    text              `json:"stdout,omitempty"`
	Stderr    text              `json:"stderr,omitempty"`
	Status    int               `json:"status,omitempty"`
	Truncated bool              `json:"truncated,omitempty"`
	Err       *module.Failure   `json:"error,omitempty"`
}

type test struct {
	module.Test
	Trace module.Trace `json:"trace"`
}

// text is stored as an object if it is not UTF-8, which JSON would alter.
type text string

type binary struct {
	Data []byte `json:"base64"`
}

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(binary{[]byte(t)})
}

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var b binary
	err := json.Unmarshal(data, &b)
	*t = text(b.Data)
	return err
}
