package ansiblecfg

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

// setting is one thing that can be configured.
type setting struct {
	// names are its keys and then its variables, weakest first.
	names string
	apply func(*Config, reader)
}

const (
	// DefaultForks is high enough that a cluster works in step without -f.
	DefaultForks = 512
	// Ansible's own default. A number below it was chosen to spare the hosts, not the control machine.
	ansibleForks  = 5
	largestNumber = 1 << 30
)

func settings() []setting { return slices.Concat(supported(), unsupported()) }

func supported() []setting {
	return []setting{
		{"defaults.inventory ANSIBLE_INVENTORY", func(c *Config, r reader) { c.Inventory = r.paths(",") }},
		{"defaults.inventory_ignore_extensions inventory.ignore_extensions ANSIBLE_INVENTORY_IGNORE", func(c *Config, r reader) { c.IgnoredEndings = r.list(",") }},
		{"defaults.inventory_ignore_patterns inventory.ignore_patterns ANSIBLE_INVENTORY_IGNORE_REGEX", func(c *Config, r reader) { c.IgnoredNames = r.patterns() }},
		{"defaults.roles_path ANSIBLE_ROLES_PATH", func(c *Config, r reader) { c.RolesPath = r.paths(":") }},
		{"defaults.collections_paths defaults.collections_path ANSIBLE_COLLECTIONS_PATH", func(c *Config, r reader) { c.CollectionsPath = r.paths(":") }},

		{"defaults.transport ANSIBLE_TRANSPORT", func(c *Config, r reader) {
			if r.choice("ssh", "smart", "paramiko", "paramiko_ssh", "local") == "local" {
				c.Connection = "local"
			}
		}},
		{"defaults.remote_user ANSIBLE_REMOTE_USER", func(c *Config, r reader) { c.User = r.word() }},
		{"defaults.remote_port ANSIBLE_REMOTE_PORT", func(c *Config, r reader) { c.Port = r.number(1, math.MaxUint16) }},
		{"defaults.private_key_file ANSIBLE_PRIVATE_KEY_FILE", func(c *Config, r reader) { c.KeyFile = r.path() }},
		{"defaults.ask_pass ANSIBLE_ASK_PASS", func(c *Config, r reader) { c.AskPassword = r.truth() }},
		{"defaults.connection_password_file ANSIBLE_CONNECTION_PASSWORD_FILE", func(c *Config, r reader) { c.PasswordFile = r.path() }},
		{"defaults.timeout ssh_connection.timeout ANSIBLE_TIMEOUT ANSIBLE_SSH_TIMEOUT", func(c *Config, r reader) { c.Timeout = r.number(1, largestNumber) }},
		{"defaults.forks ANSIBLE_FORKS", func(c *Config, r reader) {
			if forks := r.number(1, largestNumber); forks < ansibleForks || forks > DefaultForks {
				c.Forks = forks
			}
		}},
		{"defaults.host_key_checking ssh_connection.host_key_checking ANSIBLE_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING", func(c *Config, r reader) {
			if !r.truth() {
				c.acceptAnyHostKey(r)
			}
		}},
		{"ssh_connection.ssh_args ANSIBLE_SSH_ARGS", func(c *Config, r reader) { c.SSHArgs = r.sshArguments() }},
		{"ssh_connection.ssh_common_args ANSIBLE_SSH_COMMON_ARGS", func(c *Config, r reader) { c.SSHCommonArgs = r.sshArguments() }},
		{"ssh_connection.ssh_extra_args ANSIBLE_SSH_EXTRA_ARGS", func(c *Config, r reader) { c.SSHExtraArgs = r.sshArguments() }},

		{"privilege_escalation.become ANSIBLE_BECOME", func(c *Config, r reader) { c.Become = r.truth() }},
		{"privilege_escalation.become_user sudo_become_plugin.user ANSIBLE_BECOME_USER ANSIBLE_SUDO_USER", func(c *Config, r reader) { c.BecomeUser = r.word() }},
		{"privilege_escalation.become_exe sudo_become_plugin.executable ANSIBLE_BECOME_EXE ANSIBLE_SUDO_EXE", func(c *Config, r reader) { c.BecomeProgram = r.words() }},
		{"privilege_escalation.become_flags sudo_become_plugin.flags ANSIBLE_BECOME_FLAGS ANSIBLE_SUDO_FLAGS", func(c *Config, r reader) { c.BecomeFlags = r.words() }},
		{"privilege_escalation.become_ask_pass ANSIBLE_BECOME_ASK_PASS", func(c *Config, r reader) { c.AskBecomePassword = r.truth() }},
		{"sudo_become_plugin.password ANSIBLE_BECOME_PASS ANSIBLE_SUDO_PASS", func(c *Config, r reader) { c.BecomePassword = r.words() }},
		{"defaults.become_password_file ANSIBLE_BECOME_PASSWORD_FILE", func(c *Config, r reader) { c.BecomePasswordFile = r.path() }},

		{"defaults.vault_password_file ANSIBLE_VAULT_PASSWORD_FILE", func(c *Config, r reader) { c.VaultPasswordFile = r.path() }},
		{"defaults.vault_identity_list ANSIBLE_VAULT_IDENTITY_LIST", func(c *Config, r reader) {
			for _, id := range r.list(",") {
				cut := strings.Index(id, "@") + 1
				c.VaultIDs = append(c.VaultIDs, id[:cut]+expand(id[cut:]))
			}
		}},
		{"defaults.vault_identity ANSIBLE_VAULT_IDENTITY", func(c *Config, r reader) { c.VaultLabel = r.word() }},
		{"defaults.vault_id_match ANSIBLE_VAULT_ID_MATCH", func(c *Config, r reader) { c.MatchVaultID = r.truth() }},
		{"defaults.ask_vault_pass ANSIBLE_ASK_VAULT_PASS", func(c *Config, r reader) { c.AskVaultPassword = r.truth() }},

		{"defaults.ansible_managed", func(c *Config, r reader) { c.Managed = r.managed() }},
		{"diff.always ANSIBLE_DIFF_ALWAYS", func(c *Config, r reader) { c.Diff = r.truth() }},
		{"tags.run ANSIBLE_RUN_TAGS", func(c *Config, r reader) { c.Tags = r.list(",") }},
		{"tags.skip ANSIBLE_SKIP_TAGS", func(c *Config, r reader) { c.SkipTags = r.list(",") }},
		{"defaults.force_handlers ANSIBLE_FORCE_HANDLERS", func(c *Config, r reader) { c.ForceHandlers = r.truth() }},
		{"defaults.any_errors_fatal ANSIBLE_ANY_ERRORS_FATAL", func(c *Config, r reader) { c.setKeyword("any_errors_fatal", r.truth()) }},
		{"defaults.no_log ANSIBLE_NO_LOG", func(c *Config, r reader) { c.setKeyword("no_log", r.truth()) }},
		{"defaults.task_timeout ANSIBLE_TASK_TIMEOUT", func(c *Config, r reader) { c.setKeyword("timeout", r.number(0, largestNumber)) }},
		{"defaults.gathering ANSIBLE_GATHERING", func(c *Config, r reader) {
			c.setKeyword("gather_facts", r.choice("implicit", "explicit", "smart") != "explicit")
		}},
		{"defaults.strategy ANSIBLE_STRATEGY", func(c *Config, r reader) {
			// Mitogen only makes the same strategies faster.
			r.text = strings.TrimPrefix(r.text[strings.LastIndex(r.text, ".")+1:], "mitogen_")
			c.setKeyword("strategy", r.choice("linear", "free", "host_pinned"))
		}},
	}
}

func (c *Config) setKeyword(name string, v any) { c.PlayKeywords += fmt.Sprintf("%s: %v\n", name, v) }

const unchecked = "turns off the checking of host keys, so that any machine can pose as a host"

func (c *Config) acceptAnyHostKey(r reader) {
	r.problems = new(source.Problems)
	r.report(true, "--host-key-checking strict or accept-new overrides it", unchecked)
	c.AnyHostKey = &(*r.problems)[0]
}

var laxOption = regexp.MustCompile(`(?i)StrictHostKeyChecking[= ]+"?(no|off|false)`)

func (r reader) sshArguments() string {
	if laxOption.MatchString(r.text) {
		r.report(true, "", unchecked)
	}
	return strings.ReplaceAll(r.words(), "\n", " ")
}
