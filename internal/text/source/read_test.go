package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEncodings(t *testing.T) {
	for data, want := range map[string]string{
		"":                                 "",
		"\ufeff":                           "",
		"\ufeffé\r\nb\r":                   "é\nb\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00":     "é\n",
		"\xfe\xff\x00\xe9\xd8\x3d\xde\x00": "é😀",
		"kept \ufffd":                      "kept \ufffd",
		"kept \ufffd\xe9":                  "kept \ufffd\xe9",
	} {
		if file, err := NewFile("f", []byte(data)); err != nil || file.Text != want {
			t.Errorf("%q gave %q, %v", data, file.Text, err)
		}
	}
}

func TestDamagedUTF16IsRefusedWithoutQuotingIt(t *testing.T) {
	for _, damage := range []string{"\x00\xd8x\x00", "x"} {
		_, err := NewFile("f", []byte("\xff\xfea\x00\n\x00p\x00w\x00"+damage))
		problem, _ := errors.AsType[Problem](err)
		if got := problem.Detail(); !strings.HasPrefix(got, "f:2:3: the UTF-16 text is damaged") || strings.Contains(got, "pw") {
			t.Errorf("%q gave %q", damage, got)
		}
	}
}

func TestReadFileTakesUpToItsLimit(t *testing.T) {
	const limit = 1 << 20
	for _, size := range []int{0, 1, 513, limit, limit + 1} {
		content, path := bytes.Repeat([]byte("1234567"), size)[:size], filepath.Join(t.TempDir(), "f")
		reader, writer, err := os.Pipe()
		if err := errors.Join(err, os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
		go func() {
			_, _ = writer.Write(content) // what is missing shows below
			writer.Close()
		}()
		for _, path := range []string{path, fmt.Sprint("/dev/fd/", reader.Fd())} {
			got, err := ReadFile(path, limit)
			if size <= limit && (err != nil || !bytes.Equal(got, content)) || size > limit && !strings.Contains(fmt.Sprint(err), "larger than 1 MiB") {
				t.Errorf("%d bytes in %s: got %d, %v", size, path, len(got), err)
			}
		}
		reader.Close()
	}
}
