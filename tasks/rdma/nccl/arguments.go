package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

// Arguments are those of rdma_nccl on one host.
type Arguments struct {
	Shared
	Program      string    `arg:"program" doc:"The test program, as a name on the PATH, a path, or its folder. By default all_reduce_perf, on the PATH or in the usual places."`
	MPIRun       string    `arg:"mpirun" doc:"The path of Open MPI's mpirun. By default the one that the program was built with, or else the first on the PATH or in the usual places."`
	RanksPerHost int       `arg:"ranks_per_host" min:"1" max:"256" doc:"The GPUs to use on this host, with a process for each. By default all."`
	Variables    variables `arg:"variables" doc:"Environment variables for this host's ranks, such as NCCL_IB_QPS_PER_CONNECTION. They win over rdmarun's own, and over nccl.conf."`
	Devices      []string  `arg:"devices" doc:"This host's devices to use, as mlx5_0 or mlx5_0/1. By default the fabric ports beside its GPUs."`
	AllowBusy    bool      `arg:"allow_busy" doc:"Use this host even while it runs a Slurm job, or a program that uses RDMA or a GPU."`
	Fatal        bool      `arg:"fatal" doc:"Fail the hosts at fault or left untested, and all hosts if a failure has no culprit."`
}

// Shared are the arguments that must be the same on all hosts.
type Shared struct {
	Collectives []string            `arg:"collectives" choices:"all_reduce,all_gather,reduce_scatter,broadcast,reduce,alltoall,sendrecv,gather,scatter" doc:"Those to run, whose programs are in one folder. By default that of program."`
	Launcher    string              `arg:"launcher" default:"auto" choices:"auto,mpirun,srun" doc:"What starts the ranks. auto is mpirun on a host that has Open MPI, and else srun in the run's Slurm allocation."`
	Size        validation.ByteSize `arg:"size" doc:"The largest message, from 64M. By default 1G to 8G, by the number of ranks."`
	Iterations  int                 `arg:"iterations" default:"10" min:"1" max:"100000" doc:"Timed operations at each size."`
	MinGbps     float64             `arg:"min_gbps" min:"0" doc:"The threshold for the bus bandwidth between hosts, in place of the one from their ports. 8 Gb/s is 1 GB/s."`
	Timeout     int                 `arg:"timeout,seconds" min:"1" max:"86400" doc:"Seconds after which a test is ended. By default 120, a second for every four hosts, and four times what it should take."`
	LockWait    int                 `arg:"lock_wait,seconds" default:"300" min:"0" max:"86400" doc:"Seconds to wait for hosts on which another run is measuring. After that they are untested."`
}

// Validate implements module.Validator.
func (a Shared) Validate() error {
	if a.Size > 0 && a.Size < collective.SmallestSize {
		return errors.New("size: a message below 64M says too little of the network")
	}
	return nil
}

// named returns the collective that the program's name tells, or "".
func (a Arguments) named() string {
	matching := lists.Filter(collective.Collectives, func(name string) bool { return strings.Contains(path.Base(a.Program), name+"_perf") })
	return slices.MaxFunc(append(matching, ""), func(a, b string) int { return len(a) - len(b) })
}

func (a Arguments) collectives() []string {
	if len(a.Collectives) > 0 {
		return lists.Distinct(a.Collectives)
	}
	return []string{cmp.Or(a.named(), collective.Collectives[0])}
}

type variables collective.Variables

func (*variables) TypeName() string { return "mapping" }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Decode also takes NAME=value words, as a command line gives them.
func (v *variables) Decode(given any) error {
	if text, isText := given.(string); isText {
		dict := value.NewDict()
		for word := range strings.FieldsSeq(text) {
			name, setting, found := strings.Cut(word, "=")
			if dict.Set(name, setting); !found {
				return errors.New("needs a mapping, or words such as NCCL_CROSS_NIC=0")
			}
		}
		given = dict
	}
	*v = variables{}
	return module.DecodeEntries(given, func(name string, setting any) error {
		switch setting := setting.(type) {
		case bool: // NCCL reads numbers only.
			(*v)[name] = map[bool]string{true: "1", false: "0"}[setting]
		case nil, []any, *value.Dict:
			return fmt.Errorf("needs a single value, not %s", value.Kind(setting))
		default:
			(*v)[name] = value.Text(setting)
		}
		if !variableName.MatchString(name) {
			return errors.New("this cannot be the name of an environment variable")
		}
		return nil
	})
}

var usualProgram = regexp.MustCompile(`^\w+_perf\w*$`)

// ChoosesCode reports whether a setting, by its variable's name, could make a host run something other than the test.
func ChoosesCode(name string, v any) bool {
	return v != nil && (name == Name+"_variables" || name == Name+"_mpirun" || name == Name+"_program" && !usualProgram.MatchString(value.Text(v)))
}

// Recordable returns a setting without its secrets.
func Recordable(name string, v any) any {
	var given variables
	if name != Name+"_variables" || v == nil || given.Decode(v) != nil {
		return v
	}
	dict := value.NewDict()
	for _, word := range collective.Variables(given).Masked().Words() {
		name, setting, _ := strings.Cut(word, "=")
		dict.Set(name, setting)
	}
	return dict
}

// secretsOf takes the values of secret variables out of a program's output.
func secretsOf(hosts []*host) *strings.Replacer {
	const shortest = 4
	var secrets []string
	for _, h := range hosts {
		for name, setting := range h.peer.Given.Over(h.peer.Login).Over(h.peer.Config) {
			if collective.IsSecret(name, setting) && len(setting) >= shortest {
				secrets = append(secrets, setting)
			}
		}
	}
	return strings.NewReplacer(lists.FlatMap(lists.Distinct(secrets), func(secret string) []string { return []string{secret, record.Withheld} })...)
}
