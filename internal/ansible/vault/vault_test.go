package vault

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const password = "pass wörd"

// samples are what ansible-vault encrypted into testdata/1.1 and, with the vault id prod, testdata/1.2.
var samples = map[string]string{"empty": "", "block": "0123456789abcdef", "binary": "\x00\xff\r\n{{ é }}\n"}

func checkSamples(t *testing.T, dir string) {
	t.Helper()
	keys := NewKeyring([]Password{{"other", "wrong"}, {DefaultLabel, password}}, false)
	for _, format := range []string{"1.1", "1.2"} {
		for name, want := range samples {
			if file, err := keys.ReadContent(filepath.Join(dir, format, name)); err != nil || file.Text != want || !file.Secret {
				t.Errorf("%s/%s gave %+v, %v", format, name, file, err)
			}
		}
	}
}

func TestWhatAnsibleEncryptedIsDecrypted(t *testing.T) { checkSamples(t, "testdata") }

func sample(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/1.2/block")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":        strings.NewReplacer("\n", "\r\n").Replace,
		"marked":      func(text string) string { return "\ufeff" + text },
		"blank lines": func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", " \n\n") },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	} {
		text, err := ReadPassword(saved(t, save(password+"\n")), "")
		if text != password {
			t.Errorf("%s: the password is %q, %v", name, text, err)
		}
		keys, path := NewKeyring([]Password{{"prod", password}}, true), saved(t, save(sample(t)))
		asText, errText := keys.ReadText(path)
		asContent, errContent := keys.ReadContent(path)
		if errText != nil || errContent != nil || asText.Text != samples["block"] || asContent.Text != samples["block"] || !IsEncryptedFile(path) {
			t.Errorf("%s: %v, %v", name, errText, errContent)
		}
	}
}

func TestFailuresAreNamed(t *testing.T) {
	good, right := sample(t), NewKeyring([]Password{{"prod", password}}, false)
	last := len(good) - 2
	altered := good[:last] + map[bool]string{true: "2", false: "1"}[good[last] == '1']
	for _, c := range []struct {
		keys       *Keyring
		text, want string
	}{
		{nil, good, "no vault password was given"},
		{NewKeyring([]Password{{"prod", "wrong"}}, false), good, "no vault password that was given"},
		{NewKeyring([]Password{{"dev", password}}, true), good, "add --vault-id prod@FILE"},
		{right, altered, "no vault password that was given"},
		{right, good[:len(good)-9], "damaged"},
		{right, strings.Replace(good, "1.2;AES256", "1.0;AES", 1), "is not supported"},
		{right, "hunter2", "not vault text"},
	} {
		if _, err := c.keys.Seal(c.text).Open(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if text, err := right.Seal(strings.ReplaceAll(good, "\n", " ")).Open(); text != samples["block"] {
		t.Errorf("folded lines gave %q, %v", text, err)
	}
}

func TestPasswordScripts(t *testing.T) {
	if text, err := ReadPassword(saved(t, "#!/bin/sh\necho \" pw $#\"\n"), "prod"); text != " pw 0" {
		t.Errorf("got %q, %v", text, err)
	}
	for script, want := range map[string]string{"echo half-T0KEN; echo locked >&2; exit 2": "exit status 2: locked", "echo": "empty password"} {
		if _, err := ReadPassword(saved(t, "#!/bin/sh\n"+script), ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "T0KEN") {
			t.Errorf("%s gave %v", script, err)
		}
	}
	if text, err := NewKeyring([]Password{{"prod", password}}, false).Unlock("file", sample(t)); text != samples["block"] {
		t.Errorf("an encrypted password gave %q, %v", text, err)
	}
}
