package waiting

import (
	"os"
	"testing"

	"github.com/creack/pty"
)

func TestPauseTakesALineOnlyFromATerminal(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer nothing.Close()
	for _, test := range []struct {
		input *os.File
		want  string
	}{{terminal, "yes"}, {nothing, ""}} {
		values, err := pauseArgs{Echo: true}.wait(t.Context(), test.input, func(string) { _, _ = keyboard.WriteString("yes\n") })
		if got, _ := values.Get("user_input"); err != nil || got != test.want {
			t.Errorf("the answer is %q (%v), want %q", got, err, test.want)
		}
	}
}
