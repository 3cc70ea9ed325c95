package builtin

import (
	"fmt"
	"strings"
	"sync"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"

	"rdmarun/internal/ansible/jinja/python"
)

const (
	saltAlphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// implicitRounds is the count that a hash does not spell out.
	implicitRounds = 5000
	maxRounds      = 10_000_000
)

// PasswordScheme is a kind of hash for /etc/shadow.
type PasswordScheme struct {
	prefix           string
	saltSize, rounds int
	crypter          func() crypt.Crypter
}

// PasswordSchemes lists the names that Scheme takes, as a signature's choices.
const PasswordSchemes = "sha512|sha256|md5|sha512_crypt|sha256_crypt|md5_crypt"

// Scheme returns a scheme by its name, with Ansible's default rounds.
func Scheme(name string) PasswordScheme {
	switch strings.TrimSuffix(name, "_crypt") {
	case "sha512":
		return PasswordScheme{"$6$", 16, 656000, sha512_crypt.New}
	case "sha256":
		return PasswordScheme{"$5$", 16, 535000, sha256_crypt.New}
	case "md5":
		return PasswordScheme{"$1$", 8, 0, md5_crypt.New}
	}
	panic(python.Failf("the hash %q is not supported", name).Hinting("use sha512_crypt"))
}

// NewSalt returns a random salt.
func (s PasswordScheme) NewSalt() string { return python.NewRandom(nil).Text(saltAlphabet, s.saltSize) }

// hashed spares every host after the first the rounds of the same password and salt.
var hashed sync.Map

// Hash returns the hash of a password.
func (s PasswordScheme) Hash(password, salt string) string {
	if len(salt) > s.saltSize || strings.Trim(salt, saltAlphabet) != "" {
		panic(python.Failf("a salt is at most %d letters, digits, dots and slashes", s.saltSize))
	}
	setting := s.prefix + salt
	if s.rounds != 0 && s.rounds != implicitRounds {
		setting = fmt.Sprintf("%srounds=%d$%s", s.prefix, s.rounds, salt)
	}
	compute, _ := hashed.LoadOrStore([2]string{setting, password}, sync.OnceValues(func() (string, error) {
		return s.crypter().Generate([]byte(password), []byte(setting))
	}))
	return python.Must(compute.(func() (string, error))())
}

func passwordHash(c *Call) any {
	scheme := Scheme(c.Choice("hashtype"))
	if c.Flag("rounds", false) && scheme.rounds != 0 {
		if scheme.rounds = c.integer("rounds", 0); scheme.rounds < 1000 || scheme.rounds > maxRounds {
			panic(python.Failf("rounds must be between 1000 and %d", maxRounds))
		}
	}
	if c.Flag("salt", false) {
		return scheme.Hash(c.owner(), python.Text(c.Arg("salt")))
	}
	if c.Flag("salt_size", false) {
		scheme.saltSize = min(c.positive("salt_size"), scheme.saltSize)
	}
	return scheme.Hash(c.owner(), scheme.NewSalt())
}
