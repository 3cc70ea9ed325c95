package sshlink

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"rdmarun/internal/text/source"
	"rdmarun/transport/shell"
	"rdmarun/transport/sshconfig"
)

// hostKeyStore reads each set of known_hosts files once, and again when one has changed.
type hostKeyStore struct {
	mu   sync.Mutex
	sets map[string]*knownFiles
}

// knownFiles is a set of files as it was read, and what the run has learnt since.
type knownFiles struct {
	index *keyIndex
	// file takes new keys.
	file string

	mu sync.Mutex
	// states holds nil for a file that is missing.
	states map[string]os.FileInfo
	added  map[string]ssh.PublicKey
	// searched holds the lines of the hosts for which every hashed name was tried.
	searched map[string][]*knownLine
}

// knownHosts is what one host is checked against: the files, and what a command printed for it.
type knownHosts struct {
	*knownFiles
	keyIndexes
}

const commandOutput = "the KnownHostsCommand's output"

func (k knownHosts) with(text []byte) knownHosts {
	printed := newKeyIndex()
	printed.read(commandOutput, text)
	return knownHosts{k.knownFiles, keyIndexes{k.index, printed}}
}

func (s *hostKeyStore) open(host sshconfig.Host) (knownHosts, error) {
	files := slices.Concat(host.KnownHosts, host.GlobalKnownHosts)
	if host.HostKeys == sshconfig.Off {
		files = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := strings.Join(files, "\x00")
	known := s.sets[name]
	if known == nil || known.outdated() {
		var err error
		if known, err = readKnownFiles(files); err != nil {
			return knownHosts{}, fmt.Errorf("reading the known hosts: %w", err)
		}
		if len(host.KnownHosts) > 0 {
			known.file = host.KnownHosts[0]
		}
		if s.sets == nil {
			s.sets = map[string]*knownFiles{}
		}
		s.sets[name] = known
	}
	return knownHosts{known, keyIndexes{known.index}}, nil
}

// readKnownFiles passes over missing files, as ssh does.
func readKnownFiles(files []string) (*knownFiles, error) {
	known := &knownFiles{
		index: newKeyIndex(), file: os.DevNull,
		states: map[string]os.FileInfo{}, added: map[string]ssh.PublicKey{}, searched: map[string][]*knownLine{},
	}
	for _, file := range files {
		if known.states[file], _ = os.Stat(file); known.states[file] == nil {
			continue
		}
		content, err := source.ReadFile(file, source.LargestText)
		if err != nil {
			return nil, err
		}
		known.index.read(file, content)
	}
	return known, nil
}

func (k *knownFiles) outdated() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for file := range k.states {
		if k.changed(file) {
			return true
		}
	}
	return false
}

func (k *knownFiles) changed(file string) bool {
	then := k.states[file]
	now, _ := os.Stat(file)
	if then == nil || now == nil {
		return (then == nil) != (now == nil)
	}
	return now.Mode().IsRegular() && (!os.SameFile(then, now) || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime()))
}

// knownNames returns what known_hosts calls a host, with its port and without.
func knownNames(address string) (name, bare string) {
	// net.SplitHostPort would refuse a HostKeyAlias that has brackets of its own.
	colon := strings.LastIndex(address, ":")
	bare, port := strings.ToLower(address[:colon]), address[colon+1:]
	if strings.Contains(bare, ":") {
		bare = bare[1 : len(bare)-1]
	}
	if port == "22" {
		return bare, bare
	}
	return "[" + bare + "]:" + port, bare
}

// fewHashed is how many hashed names cost less to try than a second handshake.
const fewHashed = 500

// algorithms prefers the kinds of key that are known for the host, since any other
// would look like a changed key. Among many hashed names it bets on the commonest
// kind; after a lost bet, verify has found the host's lines.
func (k knownHosts) algorithms(host sshconfig.Host) []string {
	name, bare := knownNames(host.KnownAs)
	find := k.readable
	if len(k.index.hashed) <= fewHashed {
		find = k.all
	}
	k.mu.Lock()
	lines := k.searched[name]
	k.mu.Unlock()
	for _, candidate := range []string{name, bare} {
		if len(lines) == 0 {
			lines = find(candidate)
		}
	}
	certified := len(k.authorities(name, bare)) > 0
	worth := func(algorithm string) int {
		kind := algorithm
		if strings.HasPrefix(kind, "rsa-sha2-") {
			kind = ssh.KeyAlgoRSA
		}
		switch isCertificate := strings.Contains(algorithm, "-cert-"); {
		case isCertificate && certified:
			return len(k.index.hashed) + 2
		case isCertificate:
			return -1
		case slices.ContainsFunc(lines, func(line *knownLine) bool { return line.key.Type() == kind }):
			return len(k.index.hashed) + 1
		}
		return k.index.hashedKinds[kind]
	}
	offered := slices.Clone(host.Algorithms.HostKeys)
	if offered == nil {
		offered = append([]string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256}, ssh.SupportedAlgorithms().HostKeys...)
	}
	slices.SortStableFunc(offered, func(a, b string) int { return cmp.Compare(worth(b), worth(a)) })
	return offered
}

func (k knownHosts) verify(host sshconfig.Host, key ssh.PublicKey) error {
	if host.HostKeys == sshconfig.Off {
		return nil
	}
	name, bare := knownNames(host.KnownAs)
	involved := []ssh.PublicKey{key}
	certificate, certified := key.(*ssh.Certificate)
	if certified {
		key = certificate.Key
		involved = append(involved, key, certificate.SignatureKey)
	}
	for _, key := range involved {
		if line := k.revoker(key); line != nil {
			return fmt.Errorf("the host key is revoked by %s", line.place)
		}
	}
	if k.lists(name, key) {
		return nil
	}
	if certified && holdsKey(k.authorities(name, bare), certificate.SignatureKey) {
		if certificate.CertType != ssh.HostCert {
			return errors.New("the host's certificate was made for a user")
		}
		if err := new(ssh.CertChecker).CheckCert(bare, certificate); err != nil {
			return fmt.Errorf("the host's certificate was rejected: %w", err)
		}
		return nil
	}
	return k.verifyUnlisted(host, key)
}

func (k knownHosts) verifyUnlisted(host sshconfig.Host, key ssh.PublicKey) error {
	name, bare := knownNames(host.KnownAs)
	lines := k.all(name)
	if len(lines) > 0 {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.searched[name] = lines
		advice := "run ssh-keygen -R " + shell.Quote(name)
		if strings.HasPrefix(lines[0].place, commandOutput) {
			advice = "renew its key where that command finds it"
		}
		return fmt.Errorf("the host key has changed: it is now %s, which %s does not list; if the host was reinstalled, %s",
			ssh.FingerprintSHA256(key), lines[0].place, advice)
	}
	switch {
	case k.lists(bare, key): // as with ssh, a key that is known for port 22 is good on any
		return nil
	case host.HostKeys == sshconfig.AcceptNew:
		return k.record(name, key, host.HashKnownHosts)
	}
	places := k.file
	if host.KnownHostsCommand != nil {
		places += " or " + commandOutput
	}
	return fmt.Errorf("the host key is not in %s; to trust new hosts and record their keys, run once with --host-key-checking accept-new", places)
}

func (k *knownFiles) record(name string, key ssh.PublicKey, hashed bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if earlier := k.added[name]; earlier != nil {
		if !sameKey(earlier, key) {
			return fmt.Errorf("the host key has changed during this run: it is now %s", ssh.FingerprintSHA256(key))
		}
		return nil
	}
	written := name
	if hashed {
		written = knownhosts.HashHostname(name)
	}
	current := !k.changed(k.file)
	if err := appendLine(k.file, written+" "+strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))); err != nil {
		return fmt.Errorf("recording the host key: %w", err)
	}
	k.added[name] = key
	// A first run on thousands of hosts must not read the file again for each.
	if current {
		k.states[k.file], _ = os.Stat(k.file)
	}
	return nil
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// A last line that lacks its newline must not be spoilt.
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := make([]byte, 1)
		if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}
