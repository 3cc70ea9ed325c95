package answer

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const awkward = "-n a\tb\n\n%s \\0 MARK\nsection x\n caf\xe9 "

func TestEveryShellWritesAnyText(t *testing.T) {
	const script = `echo noise; say "$1" "$1"; echo noise; say flag; say twice 1; say twice 2
section bytes; printf '\0\0key\0\0rAAAAAAAAAAAAkey\0'; section empty; printf ' a\n\nb' | say_lines lines`
	want := Answer{
		awkward: {awkward}, "flag": {""}, "twice": {"1", "2"},
		"bytes": {"\x00\x00key\x00\x00rAAAAAAAAAAAAkey\x00"}, "empty": {""}, "lines": {" a", "", "b"},
	}
	for _, shell := range []string{"sh", "bash", "busybox sh", "zsh --emulate sh"} {
		words := strings.Fields(shell)
		if _, err := exec.LookPath(words[0]); err != nil {
			continue
		}
		output, err := exec.CommandContext(t.Context(), words[0], append(words[1:], "-c", Writer+script, "sh", awkward)...).Output()
		if diff := cmp.Diff(want, Parse(string(output))); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", shell, err, diff)
		}
		streamed := Answer{}
		stream := Stream{Limit: 1000, Record: func(key, value string) { streamed[key] = append(streamed[key], value) }}
		for i := range output {
			_, _ = stream.Write(output[i : i+1])
		}
		if diff := cmp.Diff(want, streamed); diff != "" {
			t.Errorf("%s, a byte at a time (-want +got):\n%s", shell, diff)
		}
	}
}

func TestAStreamCutsALongRecordAndGoesOn(t *testing.T) {
	var got []string
	stream := Stream{Limit: 6, Record: func(key, value string) { got = append(got, key+"="+value) }}
	for _, b := range []byte(mark + "a\x00" + strings.Repeat("x", 1000) + mark + "b\x00y" + mark) {
		if _, _ = stream.Write([]byte{b}); len(stream.pending) > 100 {
			t.Fatalf("it holds %d bytes", len(stream.pending))
		}
	}
	if diff := cmp.Diff([]string{"a=xxxx", "b=y"}, got); diff != "" {
		t.Error(diff)
	}
}
