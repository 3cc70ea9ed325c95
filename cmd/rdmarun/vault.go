package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/text/source"
)

func vaultFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("ask-vault-pass", "ask for the vault password", "ask-vault-password", "J"),
		newListFlag("vault-password-file", "read a vault password from `FILE`, or run it if it is a script; may be repeated", "vault-pass-file"),
		newListFlag("vault-id", "a vault password as `ID@FILE` or ID@prompt; may be repeated"),
	}
}

// keyring gathers the vault passwords. As in Ansible, one that cannot be had is
// an error only if there is no other.
func keyring(c *cli.Context, config *ansiblecfg.Config) (*vault.Keyring, error) {
	ids := slices.Concat(config.VaultIDs, c.StringSlice("vault-id"))
	for _, file := range append(c.StringSlice("vault-password-file"), config.VaultPasswordFile) {
		if file != "" {
			ids = append(ids, "@"+file)
		}
	}
	if c.Bool("ask-vault-pass") || config.AskVaultPassword {
		ids = append(ids, "prompt")
	}
	var passwords []vault.Password
	var failures source.Problems
	for _, id := range ids {
		label, from, labelled := strings.Cut(id, "@")
		if !labelled {
			label, from = "", id
		}
		label = cmp.Or(label, config.VaultLabel, vault.DefaultLabel)
		text, err := vaultPassword(label, from)
		if err == nil {
			text, err = vault.NewKeyring(passwords, false).Unlock(from, text)
		}
		if err != nil {
			failures.Addf(source.Position{}, "no vault password: %v", err)
			continue
		}
		passwords = append(passwords, vault.Password{Label: label, Text: text})
	}
	for i := range failures {
		failures[i].Warning = len(passwords) > 0
	}
	return vault.NewKeyring(passwords, config.MatchVaultID), checked(c.App.ErrWriter, failures)
}

func vaultPassword(label, from string) (string, error) {
	if from != "prompt" {
		return vault.ReadPassword(from, label)
	}
	prompt := "Vault password: "
	if label != vault.DefaultLabel {
		prompt = "Vault password (" + label + "): "
	}
	text, err := askPassword(prompt)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = errors.New("it is empty")
	}
	return text, err
}
