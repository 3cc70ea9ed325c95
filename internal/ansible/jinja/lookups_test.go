package jinja_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
)

func TestAllHostsGetOnePassword(t *testing.T) {
	dir := t.TempDir()
	env := jinja.Environment{Files: folder(dir)}
	drawn := make([]string, 20)
	var hosts sync.WaitGroup
	for i := range drawn {
		hosts.Go(func() {
			drawn[i] = outcome(evaluate(env, "{{ lookup('password', 'keys/munge chars=ascii_letters') }}"))
		})
	}
	hosts.Wait()
	path := filepath.Join(dir, "keys", "munge")
	stored, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || len(stored) != 21 || info.Mode() != 0o600 {
		t.Fatalf("the file holds %q (%v, %v)", stored, info, err)
	}
	for _, got := range drawn {
		if got != value.JSON(string(stored[:20]), "") {
			t.Errorf("got %s, but the file holds %s", got, stored)
		}
	}

	const hash = "{{ lookup('password', 'keys/munge', encrypt='md5_crypt') }}"
	first, second := outcome(evaluate(env, hash)), outcome(evaluate(env, hash))
	salted, _ := os.ReadFile(path)
	if first != second || !strings.HasPrefix(first, `"$1$`) || !strings.HasPrefix(string(salted), string(stored[:20])+" salt=") {
		t.Errorf("got %s, then %s, from %q", first, second, salted)
	}
}

func TestPasswordLookupLeavesAVaultFileAlone(t *testing.T) {
	const sealed = "$ANSIBLE_VAULT;1.1;AES256\n3132\n"
	for _, text := range []string{sealed, "\ufeff" + sealed, "\n" + sealed} {
		dir := t.TempDir()
		path := filepath.Join(dir, "key")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := evaluate(jinja.Environment{Files: folder(dir)}, "{{ lookup('password', 'key', encrypt='md5_crypt') }}")
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "is encrypted") || string(after) != text {
			t.Errorf("%q gave the error %v, and became %q", text, err, after)
		}
	}
}

func TestURLLookup(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/keys" {
			w.WriteHeader(http.StatusNotFound)
		}
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "{{ 1 }}\n%s%s\n", user, r.Header.Get("X-Rack"))
	}))
	defer server.Close()
	env := jinja.Environment{Scope: variables{value.NewDict("site", server.URL)}, Files: folder("testdata")}
	for arguments, want := range map[string]string{
		"'/keys', validate_certs=false, username='ann', headers={'X-Rack': 7}": `["{{ 1 }}","ann7"]`,
		"'/keys', validate_certs=false, split_lines=false":                     `["{{ 1 }}\n\n"]`,
		"'/gone', validate_certs=false":                                        "error",
		"'/keys'":                                                              "error",
	} {
		if got := outcome(evaluate(env, "{{ query('url', site ~ "+arguments+", use_proxy=false) }}")); got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func TestTablesFollowTheirFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "files"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ text, lookup, want string }{
		{"a\t1\na\t2\n", "'csvfile', 'a'", `"1"`},
		{"a\t3\nb\t4\n", "'csvfile', 'a'", `"3"`},
		{"a\t3\nb\t4\n", "'csvfile', '4', keycol=1, col=0", `"b"`},
		{"a\t3\nb\nc\t5\n", "'csvfile', '3', keycol=1, col=0", `"a"`},
		{"a\t3\nb\nc\t5\n", "'csvfile', '5', keycol=1, col=0", "no column 1"},
		{"[global]\na=1\n[s]\na=2\n", "'ini', 'a'", `"1"`},
		{"[global]\na=1\n[s]\na=2\n", "'ini', 'a', section='s'", `"2"`},
		{"[global]\na=3\n[s]\na=2\n", "'ini', 'a'", `"3"`},
	} {
		path := filepath.Join(dir, "files", "table")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		v, err := evaluate(jinja.Environment{Files: folder(dir)}, "{{ lookup("+c.lookup+", file='table') }}")
		if got := fmt.Sprint(value.JSON(v, ""), err); !strings.Contains(got, c.want) {
			t.Errorf("%s in %q gave %s, want %s", c.lookup, c.text, got, c.want)
		}
	}
}
