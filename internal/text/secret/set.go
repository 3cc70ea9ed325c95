// Package secret keeps passwords and decrypted values out of output.
package secret

import (
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"rdmarun/internal/ansible/value"
)

// Mask stands in for a secret.
const Mask = "********"

// A common secret up to this length is masked only alone, or where it is named as a password.
const tiny = 3

var (
	commonPassword = regexp.MustCompile(`^([a-z]{1,8}|[0-9]{1,8}|[A-Za-z0-9]{1,3})$`)
	// commonValue adds what an encrypted file of settings holds besides
	// passwords: short words, addresses, versions, and the names of devices.
	commonValue = regexp.MustCompile(`^([A-Za-z0-9]{1,5}|https?://|[0-9]+(\.[0-9]+)+|(mlx[0-9]|mlx5_bond|hfi1|bnxt_re|irdma|rxe|siw|ibp|rocep)[a-z0-9_]{0,8})$`)
	jinjaTag    = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}`)
)

// Set is the secrets of a run. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	mutex sync.RWMutex
	// A secret that reads as an ordinary word or number is common. To mask it
	// everywhere would garble paths and figures, and so give it away.
	distinct, common map[string]bool
	// added holds the decrypted values and their lines, and contents the whole files.
	added, contents map[string]bool
	// public holds the names of the hosts, one to a line.
	public string
	// masking holds the distinct secrets.
	masking masking
}

func include(set *map[string]bool, text string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[text] = true
}

// AddPasswords adds passwords.
func (s *Set) AddPasswords(passwords ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, password := range passwords {
		s.add(password, commonPassword.MatchString(password))
	}
}

func (s *Set) add(text string, common bool) {
	switch {
	case text == "" || s.distinct[text] || s.common[text]:
	case common || s.isPartOfName(text):
		include(&s.common, text)
	default:
		include(&s.distinct, text)
		s.masking.add(text)
	}
}

// AddValue adds a decrypted value, which may as well be an ordinary setting.
// Each of its lines is a secret too, since output indents and prefixes lines.
func (s *Set) AddValue(text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.added[text] {
		return
	}
	include(&s.added, text)
	if !isCommonValue(text) {
		s.add(base64.StdEncoding.EncodeToString([]byte(text)), false) // as slurp and b64encode show it
	}
	s.add(text, isCommonValue(text))
	if !utf8.ValidString(text) {
		return
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.ContainsFunc(line, isAlphanumeric) {
			include(&s.added, line)
			s.add(line, isCommonValue(line))
		}
	}
}

// AddNested adds the strings, numbers and templates within a decrypted value.
func (s *Set) AddNested(v any) {
	switch v := v.(type) {
	case nil, bool:
	case value.Template:
		s.AddTemplate(v.Text)
	case []any:
		for _, item := range v {
			s.AddNested(item)
		}
	case *value.Dict:
		for _, item := range v.All() {
			s.AddNested(item)
		}
	default:
		s.AddValue(value.Text(v))
	}
}

// AddTemplate adds the text around the tags of a decrypted template.
func (s *Set) AddTemplate(text string) {
	for _, piece := range jinjaTag.Split(text, -1) {
		if piece = strings.TrimSpace(piece); strings.ContainsFunc(piece, isAlphanumeric) {
			s.AddValue(piece)
		}
	}
}

// AddContent adds the whole content of a decrypted file, or what was rendered from one.
func (s *Set) AddContent(text string) {
	s.AddValue(text)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	include(&s.contents, text)
}

// IsContent reports whether AddContent was given text.
func (s *Set) IsContent(text string) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.contents[text]
}

// ExemptHosts names the hosts. A secret that is part of a host's name counts as
// common, so that names and port ids stay whole.
func (s *Set) ExemptHosts(hosts []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.public, s.masking = strings.Join(hosts, "\n"), masking{}
	for text := range s.distinct {
		if s.isPartOfName(text) {
			delete(s.distinct, text)
			include(&s.common, text)
		} else {
			s.masking.add(text)
		}
	}
}

func (s *Set) isPartOfName(text string) bool {
	return strings.Contains(s.public, text) && word.FindString(text) == text
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isCommonValue(text string) bool {
	return len(text) <= tiny || strings.TrimSpace(text) == "" || commonPassword.MatchString(text) || commonValue.MatchString(text)
}
