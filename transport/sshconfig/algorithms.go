package sshconfig

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// algorithms reads the options that choose algorithms. A nil list means the library's own.
func (o *options) algorithms() ssh.Algorithms {
	usual, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	return ssh.Algorithms{
		Ciphers:      o.choose("Ciphers", usual.Ciphers, weak.Ciphers),
		MACs:         o.choose("MACs", usual.MACs, weak.MACs),
		KeyExchanges: o.choose("KexAlgorithms", usual.KeyExchanges, append(weak.KeyExchanges, "curve25519-sha256@libssh.org")),
		HostKeys:     o.choose("HostKeyAlgorithms", usual.HostKeys, weak.HostKeys),
	}
}

// choose reads a list that replaces the usual one or, after "+", "^" or "-", is put
// behind it, before it or taken from it. Names that the library lacks are left out.
func (o *options) choose(keyword string, usual, onRequest []string) []string {
	text := o.first(strings.ToLower(keyword))
	if text == "" {
		return nil
	}
	var named []string
	for pattern := range strings.SplitSeq(strings.TrimLeft(text, "+^-"), ",") {
		for _, name := range slices.Concat(usual, onRequest) {
			if Matches(name, []string{pattern}) {
				named = append(named, name)
			}
		}
	}
	switch text[0] {
	case '+':
		named = slices.Concat(usual, named)
	case '^':
		named = slices.Concat(named, usual)
	case '-':
		named = slices.DeleteFunc(slices.Clone(usual), func(name string) bool { return slices.Contains(named, name) })
	}
	if len(named) == 0 {
		o.mistakes = append(o.mistakes, fmt.Errorf("the SSH option %s %s leaves none that rdmarun has: %s", keyword, text, strings.Join(usual, ", ")))
	}
	return named
}

// The ways to log in, as PreferredAuthentications names them.
const (
	ByKey      = "publickey"
	ByPassword = "password"
	ByPrompt   = "keyboard-interactive"
)

// loginMethods returns the ways to log in that may be tried, in order.
func (o *options) loginMethods() []string {
	methods := []string{ByKey, ByPassword, ByPrompt}
	if preferred := o.first("preferredauthentications"); preferred != "" {
		methods = strings.Split(preferred, ",")
	}
	switches := map[string]string{ByKey: "pubkeyauthentication", ByPassword: "passwordauthentication", ByPrompt: "kbdinteractiveauthentication"}
	methods = slices.DeleteFunc(methods, func(method string) bool { return switches[method] == "" || isNo(o.first(switches[method])) })
	if len(methods) == 0 {
		o.mistakes = append(o.mistakes, fmt.Errorf("the SSH options allow none of rdmarun's ways to log in: %s, %s and %s", ByKey, ByPassword, ByPrompt))
	}
	return methods
}
