package vault

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"rdmarun/internal/ansible/program"
	"rdmarun/internal/text/source"
)

// scriptLimit leaves time to type a passphrase or touch a key.
const scriptLimit = 5 * time.Minute

// ReadPassword returns the password that a file holds or, if it is a program,
// prints. One whose name ends in -client is told the vault id, if there is one.
func ReadPassword(path, label string) (string, error) {
	var password string
	if program.Is(path) {
		var args []string
		if label != "" && strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
			args = []string{"--vault-id", label}
		}
		output, _, err := program.Run(path, scriptLimit, args...)
		if err != nil {
			return "", err
		}
		password = strings.Trim(string(output), "\r\n")
	} else {
		file, err := source.ReadText(path)
		if err != nil {
			return "", err
		}
		password = strings.Trim(file.Text, " \t\n\r\v\f")
	}
	if password == "" {
		return "", fmt.Errorf("%s gives an empty password", path)
	}
	return password, nil
}

// Unlock returns a password that is itself vault text, decrypted with this keyring.
func (k *Keyring) Unlock(path, password string) (string, error) {
	if !IsEncrypted([]byte(password)) {
		return password, nil
	}
	plain, err := k.decryptFile(path, []byte(password))
	return strings.Trim(string(plain), "\r\n"), err
}
