package jinja

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/text/source"
)

const (
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
)

// alphabet reads chars: names from Python's string module, and characters that stand for themselves.
func alphabet(given settings) string {
	parts := []string{"ascii_letters", "digits", ".,:-_"}
	switch chars := given.value("chars").(type) {
	case nil:
	case string:
		if parts = strings.Split(chars, ","); strings.Contains(chars, ",,") {
			parts = append([]string{","}, parts...)
		}
	default:
		parts = nil
		for _, part := range python.Items(chars) {
			parts = append(parts, python.String(part))
		}
	}
	named := map[string]string{
		"ascii_letters": lowerCase + upperCase, "ascii_lowercase": lowerCase, "ascii_uppercase": upperCase,
		"digits": digits, "hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8], "punctuation": "!#$%&()*+,-./:;<=>?@[\\]^_`{|}~",
	}
	var all strings.Builder
	for _, part := range parts {
		if part == "printable" || part == "whitespace" {
			panic(python.Failf("chars=%s is not supported", part))
		}
		all.WriteString(cmp.Or(named[part], strings.NewReplacer(`"`, "", "'", "").Replace(part)))
	}
	if all.Len() == 0 {
		panic(python.Failf("chars is empty"))
	}
	return all.String()
}

func lookUpPassword(e *evaluator, term string, c *builtin.Call) any {
	name, given := readTerm(term, c)
	base, password, salt := e.playbookFolder(), "", ""
	scheme := given.text("encrypt", "")
	complete := func() {
		if password == "" {
			password = python.NewRandom(given.value("seed")).Text(alphabet(given), given.number("length", 20))
		}
		if salt == "" && scheme != "" {
			salt = builtin.Scheme(scheme).NewSalt()
		}
	}
	if name = source.ExpandHome(name); !filepath.IsAbs(name) {
		name = filepath.Join(base, name)
	}
	if name == os.DevNull {
		complete()
	} else {
		e.keep(name, func(stored string) string {
			password, salt, _ = strings.Cut(stored, " salt=")
			if complete(); salt == "" {
				return password
			}
			return password + " salt=" + salt
		})
	}
	if e.hide != nil {
		e.hide(password)
	}
	if scheme == "" {
		return password
	}
	salt, _, _ = strings.Cut(salt, " ident=")
	return builtin.Scheme(scheme).Hash(password, salt)
}

// keep passes a password file's line through change. Its folder is locked
// meanwhile, so that all hosts and runs get the same password.
func (j *evaluation) keep(path string, change func(stored string) string) {
	python.Succeed(os.MkdirAll(filepath.Dir(path), 0o700))
	folder := python.Must(os.Open(filepath.Dir(path)))
	defer folder.Close()
	python.Succeed(unix.Flock(int(folder.Fd()), unix.LOCK_EX))
	raw, err := source.ReadFile(path, source.LargestText)
	if !errors.Is(err, fs.ErrNotExist) {
		python.Succeed(err)
	}
	stored := strings.TrimRight(string(raw), " \t\r\n")
	if vault.IsEncrypted(raw) {
		panic(python.Failf("%s is encrypted", path).Hinting("read it with lookup('file')"))
	}
	if line := change(stored); line != stored {
		fresh := python.Must(os.CreateTemp(folder.Name(), ".password"))
		defer os.Remove(fresh.Name())
		_, err := fresh.WriteString(line + "\n")
		python.Succeed(errors.Join(err, fresh.Sync(), fresh.Close()))
		python.Succeed(os.Rename(fresh.Name(), path))
	}
}
