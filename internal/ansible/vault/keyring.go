package vault

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/secret"
	"rdmarun/internal/text/source"
)

// DefaultLabel is the vault id of a password or a text that names none.
const DefaultLabel = "default"

// Password is a vault password with its vault id.
type Password struct{ Label, Text string }

// Keyring holds the vault passwords of a run, and the secrets that they have
// uncovered. A nil Keyring has no passwords. It is safe for concurrent use.
type Keyring struct {
	passwords []Password
	matchID   bool
	secrets   *secret.Set
	// opened maps vault text to a function that decrypts it once.
	opened sync.Map
}

// NewKeyring returns a keyring. With matchID, a password is tried only on text of its own vault id.
func NewKeyring(passwords []Password, matchID bool) *Keyring {
	k := &Keyring{passwords: passwords, matchID: matchID, secrets: &secret.Set{}}
	for _, password := range passwords {
		k.secrets.AddPasswords(password.Text)
	}
	return k
}

// Secrets returns what output must not show. It grows as more is decrypted.
func (k *Keyring) Secrets() *secret.Set {
	if k == nil {
		return &secret.Set{}
	}
	return k.secrets
}

func (k *Keyring) decrypt(text string) ([]byte, error) {
	if k == nil || len(k.passwords) == 0 {
		return nil, source.Problem{Message: "this is encrypted, and no vault password was given", Hint: "add -J, --vault-password-file FILE or --vault-id ID@FILE"}
	}
	once, _ := k.opened.LoadOrStore(text, sync.OnceValues(func() ([]byte, error) { return k.tryPasswords(text) }))
	return once.(func() ([]byte, error))()
}

func (k *Keyring) tryPasswords(text string) ([]byte, error) {
	sealed, err := parse(text)
	if err != nil {
		return nil, err
	}
	label := cmp.Or(sealed.label, DefaultLabel)
	own := lists.Filter(k.passwords, func(p Password) bool { return p.Label == label })
	candidates := own
	if !k.matchID {
		candidates = lists.Distinct(slices.Concat(own, k.passwords))
	}
	for _, password := range candidates {
		if plain, ok := sealed.open(password.Text); ok {
			return plain, nil
		}
	}
	problem := source.Problem{Message: "no vault password that was given decrypts this"}
	if len(own) == 0 && (sealed.label != "" || k.matchID) {
		problem.Hint = "its vault id is " + label + ": add --vault-id " + label + "@FILE"
	}
	return nil, problem
}

func (k *Keyring) decryptFile(path string, data []byte) ([]byte, error) {
	file, err := source.NewFile(path, data)
	if err != nil {
		return nil, err
	}
	plain, err := k.decrypt(file.Text)
	var problems source.Problems
	if problems.Add(source.Whole(path), err); err != nil {
		return nil, problems[0]
	}
	return plain, nil
}

// ReadText reads a file as source.ReadText does, and decrypts it if need be.
// The caller parses it, and adds its values to Secrets.
func (k *Keyring) ReadText(path string) (*source.File, error) {
	file, err := source.ReadText(path)
	if err != nil || !IsEncrypted([]byte(file.Text[:min(len(file.Text), headSize)])) {
		return file, err
	}
	plain, err := k.decryptFile(path, []byte(file.Text))
	if err != nil {
		return nil, err
	}
	file, err = source.NewFile(path, plain)
	file.Secret = true
	return file, err
}

// ReadContent reads a file byte for byte. One that is encrypted is decrypted,
// and all of it becomes a secret.
func (k *Keyring) ReadContent(path string) (*source.File, error) {
	return k.readContent(path, source.LargestData)
}

// ReadValue is ReadContent for a file that becomes a template's text.
func (k *Keyring) ReadValue(path string) (*source.File, error) {
	return k.readContent(path, source.LargestText)
}

func (k *Keyring) readContent(path string, limit int64) (*source.File, error) {
	data, err := source.ReadFile(path, limit)
	if err != nil || !IsEncrypted(data) {
		return &source.File{Path: path, Text: string(data)}, err
	}
	if data, err = k.decryptFile(path, data); err != nil {
		return nil, err
	}
	k.secrets.AddContent(string(data))
	return &source.File{Path: path, Text: string(data), Secret: true}, nil
}

// ReadTemplate is ReadValue for a template. In UTF-16 its markup would go unseen, so that is decoded.
func (k *Keyring) ReadTemplate(path string) (*source.File, error) {
	file, err := k.ReadValue(path)
	// Ansible writes a UTF-8 mark out again, so a file that it made is unchanged.
	if err != nil || strings.HasPrefix(file.Text, "\ufeff") {
		return file, err
	}
	if file.Text, err = source.Decode(path, []byte(file.Text)); file.Secret {
		k.secrets.AddContent(file.Text)
	}
	return file, err
}

// Value is an inline encrypted value.
type Value struct {
	text    string
	keyring *Keyring
}

// Seal returns vault text as a value to be decrypted when it is first used.
func (k *Keyring) Seal(text string) *Value { return &Value{text, k} }

// Open decrypts the value, which becomes a secret.
func (v *Value) Open() (string, error) {
	plain, err := v.keyring.decrypt(v.text)
	if err == nil {
		v.keyring.secrets.AddValue(string(plain))
	}
	return string(plain), err
}
