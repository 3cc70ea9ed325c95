// Package umask holds the argument umask, which several modules take.
package umask

import (
	"fmt"
	"regexp"

	"rdmarun/internal/ansible/value"
)

// Digits is a umask in octal, which needs no quoting in sh. It is "" if none was given.
type Digits string

var octal = regexp.MustCompile(`^[0-7]{0,4}$`)

// TypeName implements module.Decoder.
func (*Digits) TypeName() string { return "string" }

// Decode refuses a number, since nothing tells whether 22 was written so or as 026.
func (d *Digits) Decode(v any) error {
	text, isText := v.(string)
	if !isText || !octal.MatchString(text) {
		return fmt.Errorf(`needs octal digits in quotes, as in "0022", not %s`, value.Repr(v))
	}
	*d = Digits(text)
	return nil
}
