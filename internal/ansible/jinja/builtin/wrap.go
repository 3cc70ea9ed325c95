package builtin

import (
	"regexp"
	"strings"
	"unicode"

	"rdmarun/internal/ansible/jinja/python"
)

var wordOrSpace = regexp.MustCompile(`\s+|\S+`)

func wordWrap(c *Call) any {
	width := c.integer("width", 79)
	if width < 1 {
		panic(python.Failf("the width must be above 0"))
	}
	var lines []string
	for _, paragraph := range splitLines(c.owner(), false) {
		wrapped := fill(wrapChunks(paragraph, c.Flag("break_on_hyphens", true)), width, c.Flag("break_long_words", true))
		if wrapped == nil {
			wrapped = []string{""}
		}
		lines = append(lines, wrapped...)
	}
	end := "\n"
	if c.Arg("wrapstring") != nil {
		end = c.text("wrapstring", "")
	}
	python.LimitText(len(lines) * len(end))
	return strings.Join(lines, end)
}

// wrapChunks cuts text where a line may end: at spaces, and after a hyphen with two letters on each side.
func wrapChunks(text string, atHyphens bool) (chunks [][]rune) {
	for _, found := range wordOrSpace.FindAllString(text, -1) {
		runes, start := []rune(found), 0
		letters := func(i int) bool { return unicode.IsLetter(runes[i]) && unicode.IsLetter(runes[i+1]) }
		for i := 2; atHyphens && i+2 < len(runes); i++ {
			if runes[i] == '-' && letters(i-2) && letters(i+1) {
				chunks, start = append(chunks, runes[start:i+1]), i+1
			}
		}
		chunks = append(chunks, runes[start:])
	}
	return chunks
}

func fill(chunks [][]rune, width int, breakLong bool) (lines []string) {
	for len(chunks) > 0 {
		if lines != nil && unicode.IsSpace(chunks[0][0]) {
			chunks = chunks[1:]
		}
		var line []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= width {
			line, chunks = append(line, chunks[0]...), chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > width {
			if room := width - len(line); breakLong {
				line, chunks[0] = append(line, chunks[0][:room]...), chunks[0][room:]
			} else if line == nil {
				line, chunks = chunks[0], chunks[1:]
			}
		}
		if text := strings.TrimRightFunc(string(line), unicode.IsSpace); text != "" {
			lines = append(lines, text)
		}
	}
	return lines
}
