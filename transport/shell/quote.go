package shell

import "strings"

// Quote returns words as sh text that means exactly those words.
func Quote(words ...string) string {
	var out strings.Builder
	for i, word := range words {
		if i > 0 {
			out.WriteByte(' ')
		}
		// As a first word, "a=b" would be an assignment and "if" a keyword.
		special := i == 0 && (strings.Contains(word, "=") || reservedWords[word])
		if word != "" && !special && !strings.ContainsFunc(word, needsQuoting) {
			out.WriteString(word)
		} else {
			out.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "'")
		}
	}
	return out.String()
}

var reservedWords = map[string]bool{
	"case": true, "coproc": true, "do": true, "done": true, "elif": true, "else": true, "esac": true, "fi": true,
	"for": true, "function": true, "if": true, "in": true, "select": true, "then": true, "time": true,
	"until": true, "while": true,
}

func needsQuoting(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-+=.,:/@", r)
	return !plain
}

// QuoteBytes returns a word that printf's %b turns into data, NUL bytes and all.
func QuoteBytes(data []byte) string {
	var out strings.Builder
	out.Grow(len(data) + 2)
	out.WriteByte('\'')
	for _, b := range data {
		// Shells use some control and high bytes internally, so only ASCII goes as it is.
		if b == '\n' || ' ' <= b && b <= '~' && b != '\'' && b != '\\' {
			out.WriteByte(b)
		} else {
			out.Write([]byte{'\\', '0', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
		}
	}
	out.WriteByte('\'')
	return out.String()
}
