package lab

import (
	"crypto/ed25519"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

// keyPair is an SSH key made for one cluster, with the text of its two files.
type keyPair struct {
	signer          ssh.Signer
	private, public string
}

func newKeyPair() (keyPair, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return keyPair{}, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return keyPair{}, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return keyPair{}, err
	}
	return keyPair{
		signer:  signer,
		private: string(pem.EncodeToMemory(block)),
		public:  string(ssh.MarshalAuthorizedKey(signer.PublicKey())),
	}, nil
}
