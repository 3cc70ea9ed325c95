package exec

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"rdmarun/internal/module"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/secret"
)

// longestLine bounds what is held of a line that does not end.
const longestLine = 64 << 10

// lineWriter shows whole lines behind their host's name, so that those of several hosts never mix.
type lineWriter struct {
	show    func(text string)
	secrets *secret.Set
	partial []byte
}

// lineWriter holds a host to the pace of the reader, but only until ctx ends:
// one that has stopped, as a pager does, must not keep the command alive.
func (c *Command) lineWriter(ctx context.Context, host *module.Host, to io.Writer) *lineWriter {
	prefix := printable.Text(host.Name) + ": "
	return &lineWriter{secrets: host.Vault.Secrets(), show: func(text string) {
		if text == "" {
			return
		}
		select {
		case <-c.queue(to, prefixed(prefix, text)):
		case <-ctx.Done():
		}
	}}
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.partial = append(w.partial, data...)
	end := bytes.LastIndexByte(w.partial, '\n') + 1
	var hidden, held string
	if len(w.partial)-end <= longestLine {
		hidden = w.secrets.Hide(string(w.partial[:end]))
	} else {
		end = len(w.partial) - 1
		for end > len(w.partial)-utf8.UTFMax && !utf8.RuneStart(w.partial[end]) {
			end--
		}
		hidden, held = w.secrets.HideStart(string(w.partial[:end]))
	}
	w.show(hidden)
	w.partial = slices.Replace(w.partial, 0, end, []byte(held)...)
	return len(data), nil
}

func (w *lineWriter) Close() error {
	w.show(w.secrets.Hide(string(w.partial)))
	return nil
}

// prefixed returns a host's text with every line printable, ended, and behind prefix.
func prefixed(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		out.WriteString(prefix + printable.Text(line) + "\n")
	}
	return out.String()
}
