package sshlink

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"rdmarun/internal/text/source"
	"rdmarun/transport/sshconfig"
)

// keyring reads each key, and asks each agent for its keys, once.
type keyring struct {
	passphrase func(keyFile string) (string, error)

	mu        sync.Mutex
	files     map[string]keyFile
	agentKeys map[string][]ssh.Signer
	agents    []net.Conn
}

type keyFile struct {
	signer ssh.Signer
	// public is known even for a key that is locked, or that only an agent holds.
	public ssh.PublicKey
	// locked is the text of an encrypted key whose passphrase has not been asked for.
	locked []byte
	err    error
}

func newKeyring(passphrase func(string) (string, error)) *keyring {
	return &keyring{passphrase: passphrase, files: map[string]keyFile{}, agentKeys: map[string][]ssh.Signer{}}
}

// identity returns the keys to offer host: the named ones first, since a server
// allows only a few tries.
func (k *keyring) identity(host sshconfig.Host) (identity, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var id identity
	if !slices.Contains(host.LoginMethods, sshconfig.ByKey) {
		return id, nil
	}
	inAgent := k.fromAgent(host.AgentSocket)
	// Nobody is asked for the passphrase of a key that they may not need.
	needsOptional := len(host.Keys) == 0 && host.Password == "" && (len(inAgent) == 0 || host.IdentitiesOnly)
	for i, path := range slices.Concat(host.Keys, host.OptionalKeys) {
		required := i < len(host.Keys)
		signer, err := k.signer(path, inAgent, required || needsOptional)
		switch {
		case err == nil:
			id.add(path, withCertificates(signer, append([]string{path + "-cert.pub"}, host.Certificates...))...)
		case required:
			return identity{}, fmt.Errorf("the private key %s: %w", path, err)
		case !errors.Is(err, fs.ErrNotExist):
			id.skipped = append(id.skipped, fmt.Sprintf("%s: %v", path, err))
		}
	}
	if !host.IdentitiesOnly {
		for _, signer := range inAgent {
			id.add("the agent", withCertificates(signer, host.Certificates)...)
		}
	}
	return id, nil
}

var errLocked = errors.New("it is encrypted; add it to ssh-agent, or run on a terminal to be asked for its passphrase")

func (k *keyring) signer(path string, inAgent []ssh.Signer, mayAsk bool) (ssh.Signer, error) {
	key, seen := k.files[path]
	if !seen {
		key = readKey(path)
	}
	defer func() { k.files[path] = key }()
	if key.signer != nil {
		return key.signer, nil
	}
	if i := slices.IndexFunc(inAgent, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), key.public) }); i >= 0 {
		return inAgent[i], nil
	}
	if key.locked != nil && mayAsk && k.passphrase != nil {
		key.signer, key.err = k.unlock(path, key.locked)
		key.locked = nil
	}
	return key.signer, key.err
}

func (k *keyring) unlock(path string, text []byte) (ssh.Signer, error) {
	passphrase, err := k.passphrase(path)
	if err != nil || passphrase == "" {
		return nil, errLocked
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("the passphrase is wrong")
	}
	return signer, err
}

func readKey(path string) keyFile {
	text, err := source.ReadFile(path, source.LargestText)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return keyFile{err: pathErr.Err}
	}
	var key keyFile
	if key.signer, key.err = ssh.ParsePrivateKey(text); key.err == nil {
		return key
	}
	if key.public = readPublicKey(path); key.public != nil {
		key.err = errors.New("it is a public key, and no agent holds its private half")
		return key
	}
	key.public = readPublicKey(path + ".pub")
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](key.err); ok {
		key.locked, key.err = text, errLocked
		if encrypted.PublicKey != nil {
			key.public = encrypted.PublicKey
		}
	}
	return key
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := source.ReadFile(path, source.LargestText)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// withCertificates returns signer under each certificate made for it, then bare.
func withCertificates(signer ssh.Signer, paths []string) []ssh.Signer {
	var signers []ssh.Signer
	for _, path := range paths {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
				signers = append(signers, certified)
			}
		}
	}
	return append(signers, signer)
}

// fromAgent returns no keys for an agent that is gone or hung, as ssh does.
func (k *keyring) fromAgent(socketPath string) []ssh.Signer {
	signers, asked := k.agentKeys[socketPath]
	if asked || socketPath == "" {
		return signers
	}
	if socket, err := net.Dial("unix", socketPath); err == nil {
		k.agents = append(k.agents, socket)
		_ = socket.SetDeadline(time.Now().Add(10 * time.Second))
		signers, _ = agent.NewClient(socket).Signers()
		_ = socket.SetDeadline(time.Time{})
	}
	k.agentKeys[socketPath] = signers
	return signers
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.agents {
		_ = socket.Close()
	}
}
