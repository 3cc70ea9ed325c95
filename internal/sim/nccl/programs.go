// Package nccl stands in for Open MPI and nccl-tests. One process plays all the ranks of a host,
// and they meet at a socket of the simulator, which works out what they get.
package nccl

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/sim/hardware"
	"rdmarun/transport"
)

// Programs lists the names that Run answers to.
func Programs() []string { return []string{"mpirun", "orted", "all_reduce_perf", "alltoall_perf"} }

// placeVariable tells a program its place in a job.
const placeVariable = "RDMASIM_MPI"

// place is one host's.
type place struct {
	Job                 string
	Index, Hosts, Ranks int
}

// launch is what mpirun tells a daemon.
type launch struct {
	Place              place
	Words, Environment []string
}

// Run runs one of Programs on the standard streams, and returns its exit status.
func Run(machine *hardware.Machine, socket, name string, args []string) (int, error) {
	switch name {
	case "mpirun":
		return mpirun(args)
	case "orted":
		var l launch
		if err := json.Unmarshal([]byte(strings.Join(args, " ")), &l); err != nil {
			return 1, err
		}
		return l.run()
	}
	m := member{Place: place{Hosts: 1, Ranks: 1, Job: rand.Text()}, Machine: machine, Program: name, Variables: map[string]string{}}
	_ = json.Unmarshal([]byte(os.Getenv(placeVariable)), &m.Place) // Without a launcher it runs alone.
	config, _ := os.ReadFile("/etc/nccl.conf")                     // Most hosts have none.
	for _, setting := range append(strings.Fields(string(config)), os.Environ()...) {
		if name, text, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "NCCL_") {
			m.Variables[name] = text
		}
	}
	m.Size, _ = strconv.Atoi(after(args, "-e"))
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return 1, err
	}
	defer conn.Close()
	var printed result
	if err := errors.Join(json.NewEncoder(conn).Encode(m), json.NewDecoder(conn).Decode(&printed)); err != nil {
		return 1, err
	}
	_, err = io.WriteString(os.Stdout, printed.Text)
	return printed.Status, err
}

func after(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// mpirun takes the first of its hosts for its own, and the words from /bin/sh on for the program.
func mpirun(args []string) (int, error) {
	if slices.Contains(args, "--version") {
		_, err := io.WriteString(os.Stdout, "mpirun (Open MPI) 4.1.7\n")
		return 0, err
	}
	hosts, agent, program := strings.Split(after(args, "-H"), ","), strings.Fields(os.Getenv("OMPI_MCA_plm_rsh_agent")), slices.Index(args, "/bin/sh")
	if len(agent) == 0 || program < 0 {
		return 1, errors.New("the simulator has no answer to: " + strings.Join(args, " "))
	}
	l := launch{Place: place{Job: rand.Text(), Hosts: len(hosts)}, Words: args[program:], Environment: []string{after(args, "-x") + "=" + os.Getenv(after(args, "-x"))}}
	for i, entry := range slices.Backward(hosts) {
		name, slots, _ := strings.Cut(entry, ":")
		l.Place.Index = i
		if l.Place.Ranks, _ = strconv.Atoi(slots); i == 0 {
			break
		}
		text, err := json.Marshal(l)
		cmd := exec.Command(agent[0], append(agent[1:], name, transport.Quote("orted", string(text)))...)
		if cmd.Stdout = os.Stdout; err != nil || cmd.Run() != nil {
			return 1, errors.New("the launch agent failed")
		}
	}
	return l.run()
}

func (l launch) run() (int, error) {
	text, err := json.Marshal(l.Place)
	cmd := exec.Command(l.Words[0], l.Words[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(append(os.Environ(), l.Environment...), fmt.Sprintf("%s=%s", placeVariable, text)), os.Stdout, os.Stderr
	if err == nil {
		err = cmd.Run()
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return exit.ExitCode(), nil
	}
	return 0, err
}
