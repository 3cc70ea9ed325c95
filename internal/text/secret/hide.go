package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

var (
	// word takes a path, a decimal or a host's name as one, and \n as none of it.
	word = regexp.MustCompile(`\\[nrt]|/?[\pL\pN]+([._/-]+[\pL\pN]+)*`)
	// alone finds a short text that fills a line or a pair of quotes.
	alone         = regexp.MustCompile(`(?m)^.{1,3}$|"[^"\n]{1,3}"`)
	passwordLabel = regexp.MustCompile(`(?i)(pass(word|wd)?|secret|token)\W+$`)
)

// labelReach is how many bytes before a word are searched for passwordLabel.
const labelReach = 24

// Hide masks every secret in text that may come from a variable or a host.
func (s *Set) Hide(text string) string {
	text = s.HideDistinct(text)
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if len(s.common) == 0 {
		return text
	}
	if s.common[text] {
		return Mask
	}
	text = alone.ReplaceAllStringFunc(text, func(found string) string {
		if inner := strings.Trim(found, `"`); s.common[inner] && s.added[inner] {
			return strings.Replace(found, inner, Mask, 1)
		}
		return found
	})
	var out strings.Builder
	done := 0
	for _, span := range word.FindAllStringIndex(text, -1) {
		start, found := span[0], text[span[0]:span[1]]
		if s.common[found] && (len(found) > tiny || passwordLabel.MatchString(text[max(0, start-labelReach):start])) {
			out.WriteString(text[done:start] + Mask)
			done = span[1]
		}
	}
	return out.String() + text[done:]
}

// HideStart is Hide for a text that goes on. It holds back the end that may be the start of a secret.
func (s *Set) HideStart(text string) (hidden, held string) {
	s.mutex.RLock()
	forms := slices.AppendSeq(slices.Clone(s.masking.forms), maps.Keys(s.common))
	s.mutex.RUnlock()
	// What may start one secret may be the end of another, which must then be held back too.
	cut := startAcross(text, forms, startAcross(text, forms, len(text)))
	return s.Hide(text[:cut]), text[cut:]
}

// startAcross returns where the first form starts that reaches, or may reach, beyond cut; or else cut.
func startAcross(text string, forms []string, cut int) int {
	start := cut
	for _, form := range forms {
		for at := max(0, cut-len(form)+1); at < start; at++ {
			if strings.HasPrefix(form, text[at:min(len(text), at+len(form))]) {
				start = at
			}
		}
	}
	return start
}

// HideDistinct is for wording in which a common secret is there by chance.
func (s *Set) HideDistinct(text string) string {
	if text == "" {
		return ""
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.masking.apply(text)
}

// HideInProblems masks the secrets in messages and hints.
func (s *Set) HideInProblems(problems source.Problems) source.Problems {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Message, problems[i].Hint = s.Hide(problems[i].Message), s.HideDistinct(problems[i].Hint)
	}
	return problems
}

// HideInDiff masks a unified diff. Where a new line holds a secret, the lines
// that it replaces are masked whole, since they hold the secret's old value.
func (s *Set) HideInDiff(diff string) string {
	lines := strings.SplitAfter(diff, "\n")
	replacing := false
	for i, line := range slices.Backward(lines) {
		if line == "" || i < 2 || line[0] == '@' || line[0] == '\\' {
			lines[i] = s.HideDistinct(line)
			continue
		}
		text := strings.TrimSuffix(line[1:], "\n")
		hidden := s.Hide(text)
		switch line[0] {
		case '+':
			replacing = replacing || hidden != text
		case '-':
			if replacing {
				hidden = Mask
			}
		default:
			replacing = false
		}
		lines[i] = line[:1] + hidden + line[1+len(text):]
	}
	return strings.Join(lines, "")
}
