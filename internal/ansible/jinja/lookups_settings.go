package jinja

import (
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

// settings are a lookup's options: those written in a term, then the call's keywords.
type settings struct {
	call   *builtin.Call
	inline map[string]string
}

var termWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)

// readTerm parts a term such as "mtu section=ib" into its subject and its settings.
func readTerm(term string, c *builtin.Call) (string, settings) {
	given := settings{call: c, inline: map[string]string{}}
	var subject []string
	for _, word := range termWord.FindAllString(term, -1) {
		name, text, isSetting := strings.Cut(word, "=")
		if !isSetting {
			subject = append(subject, word)
			continue
		}
		if !c.Takes(name) {
			panic(python.Failf("the option %q is not supported", name))
		}
		given.inline[name] = value.Unquoted(text)
	}
	return strings.Join(subject, " "), given
}

func (s settings) value(name string) any {
	if text, ok := s.inline[name]; ok {
		return text
	}
	return python.Defined(s.call.Arg(name))
}

func (s settings) has(name string) bool { return s.value(name) != nil }

func (s settings) text(name, absent string) string {
	if !s.has(name) {
		return absent
	}
	return python.Text(s.value(name))
}

func (s settings) flag(name string, absent bool) bool {
	return python.Must(value.Bool(s.text(name, strconv.FormatBool(absent))))
}

// exactIntegerBits admits what python.Int does, so that sums of settings cannot overflow.
const exactIntegerBits = 54

func (s settings) number(name string, absent int) int {
	n, err := strconv.ParseInt(strings.TrimSuffix(s.text(name, strconv.Itoa(absent)), ".0"), 10, exactIntegerBits)
	if err != nil {
		panic(python.Failf("%s must be an integer, not %s", name, python.Repr(s.value(name))))
	}
	return int(n)
}
