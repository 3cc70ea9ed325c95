package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/transport"
)

// configuration returns what ansible.cfg and the environment set, and shows its warnings once.
func configuration(c *cli.Context) (*ansiblecfg.Config, error) {
	const key = "ansible.cfg"
	if config, ok := c.App.Metadata[key].(*ansiblecfg.Config); ok {
		return config, nil
	}
	config, problems := ansiblecfg.Load()
	if err := checked(c.App.ErrWriter, problems); err != nil {
		return nil, err
	}
	c.App.Metadata[key] = config
	return config, nil
}

// configure fills in what the flags leave open.
func configure(c *cli.Context, o *load.Options) error {
	config, err := configuration(c)
	if err != nil {
		return err
	}
	o.ConfigFile = config.Path
	o.RolesPath, o.CollectionsPath, o.AnsibleManaged = config.RolesPath, config.CollectionsPath, config.Managed
	o.User, o.KeyFile, o.Port = cmp.Or(o.User, config.User), cmp.Or(o.KeyFile, config.KeyFile), config.Port
	o.Timeout, o.Forks = cmp.Or(o.Timeout, time.Duration(config.Timeout)*time.Second), cmp.Or(o.Forks, config.Forks)
	o.Local = o.Local || !c.IsSet("connection") && config.Connection == "local"
	o.Become, o.BecomeUser = o.Become || config.Become, cmp.Or(o.BecomeUser, config.BecomeUser)
	o.BecomeProgram, o.BecomeFlags = config.BecomeProgram, config.BecomeFlags
	if err := (transport.Become{Program: o.BecomeProgram, Flags: o.BecomeFlags}).Check(); err != nil {
		return fmt.Errorf("become_exe and become_flags in ansible.cfg or the environment: %w", err)
	}
	o.Diff, o.ForceHandlers = o.Diff || config.Diff, o.ForceHandlers || config.ForceHandlers
	o.SSHArguments = map[string]string{"ansible_ssh_args": config.SSHArgs, "ansible_ssh_extra_args": config.SSHExtraArgs}
	if o.SSHOptions == "" {
		o.SSHArguments["ansible_ssh_common_args"] = config.SSHCommonArgs
	}
	if config.AnyHostKey != nil && !c.IsSet("host-key-checking") {
		showProblems(c.App.ErrWriter, source.Problems{*config.AnyHostKey})
		o.SSHOptions = strings.TrimSpace(o.SSHOptions + " -o StrictHostKeyChecking=no")
	}
	// These were written for the user's playbooks, and would make a built-in one skip its work.
	if c.Command.Name == c.App.Name {
		o.Tags, o.SkipTags, o.PlayKeywords = append(o.Tags, config.Tags...), append(o.SkipTags, config.SkipTags...), config.PlayKeywords
	}
	if o.Password, err = password(c, "SSH password: ", "ask-pass", "connection-password-file", config.AskPassword, config.PasswordFile); err != nil {
		return err
	}
	o.BecomePassword, err = password(c, "sudo password: ", "ask-become-pass", "become-password-file", config.AskBecomePassword, config.BecomePasswordFile)
	o.BecomePassword = cmp.Or(o.BecomePassword, config.BecomePassword)
	return err
}

// password gets a password as one of two flags says, or else as ask and file do, which are configured.
func password(c *cli.Context, prompt, askFlag, fileFlag string, ask bool, file string) (string, error) {
	if c.IsSet(fileFlag) {
		ask, file = false, c.String(fileFlag)
	}
	switch {
	case c.IsSet(fileFlag) && c.Bool(askFlag):
		return "", fmt.Errorf("give only one of --%s and --%s", askFlag, fileFlag)
	case c.IsSet(fileFlag) && file == "":
		return "", fmt.Errorf("--%s is empty", fileFlag)
	case ask || c.Bool(askFlag) || file == "-":
		return askPassword(prompt)
	case file != "":
		return vault.ReadPassword(file, "")
	}
	return "", nil
}
