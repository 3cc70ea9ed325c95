// Package vault decrypts what Ansible Vault encrypted.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"rdmarun/internal/text/source"
)

const (
	header     = "$ANSIBLE_VAULT;"
	iterations = 10_000
	keySize    = 32
	// headSize is how much of a file's start IsEncrypted needs.
	headSize = 256
)

var errDamaged = errors.New("the vault text is damaged or cut short")

// IsEncrypted reports whether data starts as vault text does, however an editor saved it.
func IsEncrypted(data []byte) bool {
	head, _ := source.Decode("", data[:min(len(data), headSize)]) // the cut may split a character
	return strings.HasPrefix(strings.TrimSpace(head), header)
}

// IsEncryptedFile is IsEncrypted for a file, which may be too large to read whole.
func IsEncryptedFile(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, headSize)
	n, _ := file.Read(head)
	return IsEncrypted(head[:n])
}

// envelope is vault text taken apart.
type envelope struct {
	// label is the vault id of format 1.2.
	label                       string
	salt, signature, ciphertext []byte
}

func parse(text string) (envelope, error) {
	text, ok := strings.CutPrefix(strings.TrimSpace(text), header)
	if !ok {
		return envelope{}, errors.New("this is not vault text, which starts with " + header)
	}
	first, body, hasLines := strings.Cut(text, "\n")
	if !hasLines || strings.TrimSpace(body) == "" { // YAML has folded the lines
		first, body, _ = strings.Cut(first, " ")
	}
	fields := strings.SplitN(strings.TrimSpace(first), ";", 3)
	if len(fields) < 2 || fields[0] != "1.1" && fields[0] != "1.2" || fields[1] != "AES256" {
		return envelope{}, fmt.Errorf("the vault format %q is not supported, only 1.1 and 1.2 with AES256", first)
	}
	inner, err := hex.DecodeString(strings.Join(strings.FieldsFunc(body, unicode.IsSpace), ""))
	parts := bytes.Split(inner, []byte("\n"))
	if err != nil || len(parts) != 3 {
		return envelope{}, errDamaged
	}
	for i, part := range parts {
		if parts[i], err = hex.AppendDecode(nil, part); err != nil {
			return envelope{}, errDamaged
		}
	}
	e := envelope{salt: parts[0], signature: parts[1], ciphertext: parts[2]}
	if len(e.signature) != sha256.Size || len(e.ciphertext) == 0 || len(e.ciphertext)%aes.BlockSize != 0 {
		return envelope{}, errDamaged
	}
	if len(fields) == 3 {
		e.label = fields[2]
	}
	return e, nil
}

// open fails for a wrong password and for altered text alike.
func (e envelope) open(password string) (plain []byte, ok bool) {
	keys, err := pbkdf2.Key(sha256.New, password, e.salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, false
	}
	signer := hmac.New(sha256.New, keys[keySize:2*keySize])
	signer.Write(e.ciphertext)
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil || !hmac.Equal(signer.Sum(nil), e.signature) {
		return nil, false
	}
	plain = make([]byte, len(e.ciphertext))
	cipher.NewCTR(block, keys[2*keySize:]).XORKeyStream(plain, e.ciphertext)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, false
	}
	return plain[:len(plain)-padding], true
}
