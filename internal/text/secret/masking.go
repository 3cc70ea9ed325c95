package secret

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
)

// masking holds secrets as they are and as they look within quotes. Unlike a
// strings.Replacer it need not be built again for each host that brings its own.
type masking struct {
	forms []string
	// starts is a radix tree of the forms for each first byte.
	starts [256]*branch
}

type branch struct {
	text string
	// ends is set if a form ends here.
	ends bool
	// firsts has the first byte of each of next.
	firsts []byte
	next   []*branch
}

func formsOf(text string) []string {
	forms := []string{text}
	if strings.Contains(text, "'") {
		forms = append(forms, strings.ReplaceAll(text, "'", `'"'"'`), strings.ReplaceAll(text, "'", `'\''`))
	}
	for range 2 { // -v quotes what debug has quoted already
		for _, form := range forms {
			for _, quoted := range []string{value.JSON(form, ""), value.Repr(form), strconv.Quote(form)} {
				if inner := quoted[1 : len(quoted)-1]; !slices.Contains(forms, inner) {
					forms = append(forms, inner)
				}
			}
		}
	}
	return forms
}

func (m *masking) add(text string) {
	for _, form := range formsOf(text) {
		if m.forms = append(m.forms, form); m.starts[form[0]] == nil {
			m.starts[form[0]] = &branch{text: form}
		}
		m.starts[form[0]].add(form)
	}
}

func (b *branch) add(form string) {
	shared := 0
	for shared < min(len(form), len(b.text)) && form[shared] == b.text[shared] {
		shared++
	}
	if shared < len(b.text) {
		rest := *b
		rest.text = b.text[shared:]
		*b = branch{text: b.text[:shared], firsts: []byte{rest.text[0]}, next: []*branch{&rest}}
	}
	if form = form[shared:]; form == "" {
		b.ends = true
	} else if next := b.toward(form); next != nil {
		next.add(form)
	} else {
		b.firsts, b.next = append(b.firsts, form[0]), append(b.next, &branch{text: form, ends: true})
	}
}

// toward returns the next branch that starts as text does, or nil.
func (b *branch) toward(text string) *branch {
	if text != "" {
		if i := bytes.IndexByte(b.firsts, text[0]); i >= 0 {
			return b.next[i]
		}
	}
	return nil
}

// longest returns the length of the longest form that text starts with, or 0. A shorter one would leave its end showing.
func (m *masking) longest(text string) (length int) {
	for b, at := m.starts[text[0]], 0; b != nil && strings.HasPrefix(text[at:], b.text); b = b.toward(text[at:]) {
		if at += len(b.text); b.ends {
			length = at
		}
	}
	return length
}

func (m *masking) apply(text string) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text) && len(m.forms) > 0; at++ {
		if length := m.longest(text[at:]); length > 0 {
			out.WriteString(text[done:at])
			out.WriteString(Mask)
			done = at + length
			at = done - 1
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
