package scope

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/transport"
)

// Login holds the keywords that say how to reach a host and whom to act as.
type Login struct {
	Connection, User, Port, Become, BecomeUser, BecomeMethod, BecomeProgram, BecomeFlags Keyword
}

// LoginDefaults come from the flags and ansible.cfg. Keywords and variables override them.
type LoginDefaults struct {
	User, KeyFile, Password, SSHOptions string
	Local                               bool
	Port                                int
	// SSHArguments holds the defaults of ansible_ssh_args, ansible_ssh_common_args and ansible_ssh_extra_args.
	SSHArguments map[string]string
	// Timeout bounds the making of a connection.
	Timeout time.Duration

	Become                     bool
	BecomeUser, BecomePassword string
	// BecomeProgram and BecomeFlags are the defaults of become_exe and become_flags.
	BecomeProgram, BecomeFlags string
}

// Route is the way to a host, and the user to act as there.
type Route struct {
	Target transport.Target
	Become transport.Become
}

// Route works out the way to a host. Keywords are evaluated by r; variables are
// those of the host that is connected to, which differs under delegate_to.
func (r *Reader) Route(host string, variables Evaluator, login Login, defaults *LoginDefaults) Route {
	there := &Reader{Evaluator: variables}
	route := Route{Target: transport.Target{Address: host, Local: true}}
	if !there.IsLocal(there.Variable("ansible_connection"), r.IsLocal(login.Connection, defaults.Local)) {
		fallback := transport.Target{
			Address: host, User: r.Text(login.User, defaults.User), Port: r.Port(login.Port, defaults.Port),
			KeyFile: defaults.KeyFile, Password: defaults.Password, Options: defaults.SSHOptions, Timeout: defaults.Timeout,
		}
		route.Target = there.sshTarget(fallback, defaults.SSHArguments)
	}
	if there.Bool(there.Variable("ansible_become"), r.Bool(login.Become, defaults.Become)) {
		if method := there.Variable("ansible_become_method"); method.Given() {
			there.RequireSudo(method)
		} else {
			r.RequireSudo(login.BecomeMethod)
		}
		route.Become = there.become(r.Text(login.BecomeUser, cmp.Or(defaults.BecomeUser, "root")), defaults.BecomePassword)
		route.Become.Program = there.sudoProgram(there.Variable("ansible_sudo_exe", "ansible_become_exe"), r.sudoProgram(login.BecomeProgram, defaults.BecomeProgram))
		route.Become.Flags = there.sudoFlags(there.Variable("ansible_sudo_flags", "ansible_become_flags"), r.sudoFlags(login.BecomeFlags, defaults.BecomeFlags))
	}
	r.Fail(there.Err)
	return route
}

func (r *Reader) sshTarget(fallback transport.Target, arguments map[string]string) transport.Target {
	var options []string
	if checking := r.Variable("ansible_ssh_host_key_checking", "ansible_host_key_checking"); checking.Given() {
		answer := "no"
		if r.Bool(checking, true) {
			answer = "yes"
		}
		options = append(options, "-o StrictHostKeyChecking="+answer)
	}
	for _, name := range []string{"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"} {
		text := arguments[name]
		if variable := r.Variable(name); variable.Given() {
			text = r.Text(variable, "")
		}
		if text != "" {
			options = append(options, text)
		}
	}
	r.refuse("ansible_ssh_executable", "ansible_private_key", "ansible_ssh_private_key")
	return transport.Target{
		Address:  r.address(fallback.Address),
		Port:     r.Port(r.Variable("ansible_ssh_port", "ansible_port"), fallback.Port),
		User:     r.Text(r.Variable("ansible_ssh_user", "ansible_user"), fallback.User),
		Password: r.Text(r.Variable(loginPasswords()...), fallback.Password),
		KeyFile:  r.Text(r.Variable("ansible_ssh_private_key_file", "ansible_private_key_file"), fallback.KeyFile),
		Timeout:  r.Seconds(r.Variable("ansible_ssh_timeout", "ansible_timeout"), fallback.Timeout),
		Options:  strings.TrimSpace(strings.Join(append(options, fallback.Options), " ")),
	}
}

func (r *Reader) address(fallback string) string {
	return r.Text(r.Variable("ansible_ssh_host", "ansible_host"), fallback)
}

// ResolveAddress makes the host's address the default of both variables that can
// give it. It is evaluated without that default, since one may refer to the other.
// A mistake is left for Route to report, where the address is needed.
func (s *Scope) ResolveAddress() {
	s.Address = ""
	reader := Reader{Evaluator: s.Evaluator()}
	if address := reader.address(s.Host); reader.Err == nil {
		s.Address = address
	}
}

func (r *Reader) become(user, password string) transport.Become {
	return transport.Become{
		User:     r.Text(r.Variable("ansible_sudo_user", "ansible_become_user"), user),
		Password: r.Text(r.Variable(becomePasswords()...), password),
	}
}

func (r *Reader) sudoProgram(k Keyword, fallback string) string {
	program := r.Text(k, fallback)
	if err := (transport.Become{Program: program}).Check(); k.Given() && err != nil {
		r.Fail(k.Problemf("%v", err))
	}
	return program
}

func (r *Reader) sudoFlags(k Keyword, fallback string) string {
	flags := r.Text(k, fallback)
	if err := (transport.Become{Flags: flags}).Check(); k.Given() && err != nil {
		r.Fail(k.Problemf("%v", err))
	}
	return flags
}

func loginPasswords() []string {
	return []string{"ansible_ssh_password", "ansible_ssh_pass", "ansible_password"}
}

func becomePasswords() []string {
	return []string{"ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"}
}

// Passwords returns the password variables that have a value, in use or not.
func (e Evaluator) Passwords() []string {
	reader := Reader{Evaluator: e}
	passwords := lists.Map(append(loginPasswords(), becomePasswords()...), func(name string) string { return reader.Text(reader.Variable(name), "") })
	return slices.DeleteFunc(passwords, func(password string) bool { return password == "" })
}

type placer interface {
	Place(name string, v any) source.Position
}

// Place returns the line of a variable whose value v comes from the inventory.
func (s *Scope) Place(name string, v any) source.Position {
	if s.Host != "" && value.CanBeKey(v) {
		if given, _ := s.Inventory.Variable(s.Host, name); given == v {
			return s.Inventory.Place(s.Host, name)
		}
	}
	return source.Position{}
}

func (r *Reader) refuse(names ...string) {
	if variable := r.Variable(names...); variable.Given() {
		r.Fail(variable.Unsupportedf("rdmarun does not support this variable"))
	}
}

// IsLocal reads the name of a connection.
func (r *Reader) IsLocal(k Keyword, fallback bool) bool {
	switch name := r.Text(k, ""); strings.TrimPrefix(name, "ansible.builtin.") {
	case "":
	case "local":
		return true
	case "ssh", "smart":
		return false
	default:
		r.Fail(k.Unsupportedf("rdmarun does not support the connection %q, only ssh and local", name))
	}
	return fallback
}

// Port reads a TCP port.
func (r *Reader) Port(k Keyword, fallback int) int {
	port := r.Count(k, fallback)
	if port > math.MaxUint16 {
		r.Fail(k.Problemf("%d is not a TCP port", port))
	}
	return port
}

// RequireSudo reads a become method.
func (r *Reader) RequireSudo(k Keyword) {
	if method := r.Text(k, "sudo"); strings.TrimPrefix(method, "ansible.builtin.") != "sudo" {
		r.Fail(k.Unsupportedf("rdmarun does not support the method %q, only sudo", method))
	}
}

// LoginPlaces tells one set of keywords from another.
type LoginPlaces [8]source.Position

// Places returns where each keyword is written.
func (l Login) Places() LoginPlaces {
	return LoginPlaces{l.Connection.At, l.User.At, l.Port.At, l.Become.At, l.BecomeUser.At, l.BecomeMethod.At, l.BecomeProgram.At, l.BecomeFlags.At}
}
