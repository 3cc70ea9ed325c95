package sshlink

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"rdmarun/transport/sshconfig"
)

// identity is the keys that one host is offered, and where they came from.
type identity struct {
	signers          []ssh.Signer
	origins, skipped []string
}

// keysBeforePassword leaves the password one of sshd's usual six tries.
const keysBeforePassword = 4

var errPasswordSpent = errors.New("the password was tried already")

func (id *identity) add(origin string, signers ...ssh.Signer) {
	for _, signer := range signers {
		if !slices.ContainsFunc(id.signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), signer.PublicKey()) }) {
			id.signers = append(id.signers, signer)
			id.origins = append(id.origins, origin)
		}
	}
}

// methods returns the ways to log in. The password is given once, whichever way
// it is asked for, so that a wrong one does not lock the account.
func (id *identity) methods(host sshconfig.Host) (methods []ssh.AuthMethod) {
	ways := map[string]ssh.AuthMethod{sshconfig.ByKey: ssh.PublicKeys(id.signers...)}
	if givesPassword(host) {
		ways = id.waysWithPassword(host.Password)
	}
	for _, name := range host.LoginMethods {
		if way := ways[name]; way != nil {
			methods = append(methods, way)
		}
	}
	return methods
}

func givesPassword(host sshconfig.Host) bool {
	return host.Password != "" && slices.ContainsFunc(host.LoginMethods, func(name string) bool { return name != sshconfig.ByKey })
}

func (id *identity) waysWithPassword(password string) map[string]ssh.AuthMethod {
	spent := false
	give := func() (string, error) {
		if spent {
			return "", errPasswordSpent
		}
		spent = true
		return password, nil
	}
	answer := func(_, _ string, questions []string, _ []bool) (answers []string, err error) {
		answers = make([]string, len(questions))
		for i := 0; i < len(answers) && err == nil; i++ {
			answers[i], err = give()
		}
		return answers, err
	}
	return map[string]ssh.AuthMethod{
		sshconfig.ByKey:      ssh.PublicKeys(id.signers[:min(len(id.signers), keysBeforePassword)]...),
		sshconfig.ByPassword: ssh.PasswordCallback(give),
		sshconfig.ByPrompt:   ssh.KeyboardInteractive(answer),
	}
}

// describe says what was offered, for the error of a refused login.
func (id *identity) describe(host sshconfig.Host) string {
	offered := slices.Compact(slices.Clone(id.origins))
	if givesPassword(host) {
		offered = append(offered, "the password")
	}
	text := "tried " + strings.Join(offered, ", ")
	if len(offered) == 0 {
		text = "there is no key to offer: use --private-key, ssh-agent or -k"
	}
	if len(host.LoginMethods) < 3 {
		text += "; the SSH options allow only " + strings.Join(host.LoginMethods, " and ")
	}
	for _, reason := range id.skipped {
		text += "; could not use " + reason
	}
	return text
}
