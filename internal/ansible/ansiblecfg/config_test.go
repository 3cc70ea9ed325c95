package ansiblecfg_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"rdmarun/internal/ansible/ansiblecfg"
)

const fileName = "ansible.cfg"

// project makes a new working folder, DIR/work, and a home, DIR/home, and returns DIR.
func project(t *testing.T, text string) string {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ANSIBLE_") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Mkdir(dir+"/work", 0o755))
	must(t, os.Mkdir(dir+"/home", 0o755))
	t.Setenv("HOME", dir+"/home")
	t.Chdir(dir + "/work")
	must(t, os.WriteFile(fileName, []byte(text), 0o644))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return string(data)
}

func sampleProject(t *testing.T, text string) string {
	t.Helper()
	dir := project(t, text)
	t.Setenv("ANSIBLE_TIMEOUT", "7")
	return dir
}

// testdata/dump.json holds what ansible-config dump says of testdata/ansible.cfg.
func TestValuesAgreeWithAnsibleHoweverTheFileIsSaved(t *testing.T) {
	var want map[string]any
	must(t, json.Unmarshal([]byte(testdata(t, "dump.json")), &want))
	clean := testdata(t, fileName)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, utf16} {
		dir := sampleProject(t, text)
		c, problems := ansiblecfg.Load()
		absolute := func(paths ...string) (whole []string) {
			for _, path := range paths {
				path, _ = filepath.Abs(path)
				whole = append(whole, strings.Replace(path, dir, "DIR", 1))
			}
			return whole
		}
		data, _ := json.Marshal(map[string]any{
			"CONFIG_FILE": absolute(c.Path)[0], "DEFAULT_HOST_LIST": absolute(c.Inventory...), "DEFAULT_ROLES_PATH": absolute(c.RolesPath...),
			"COLLECTIONS_PATHS": absolute(c.CollectionsPath...), "DEFAULT_PRIVATE_KEY_FILE": absolute(c.KeyFile)[0],
			"DEFAULT_VAULT_PASSWORD_FILE": absolute(c.VaultPasswordFile)[0], "DEFAULT_VAULT_IDENTITY_LIST": c.VaultIDs,
			"DEFAULT_REMOTE_PORT": c.Port, "DEFAULT_REMOTE_USER": c.User, "DEFAULT_TIMEOUT": c.Timeout, "DEFAULT_FORKS": c.Forks,
			"HOST_KEY_CHECKING": c.AnyHostKey == nil, "DEFAULT_FORCE_HANDLERS": c.ForceHandlers, "DEFAULT_BECOME": c.Become,
			"DEFAULT_BECOME_USER": c.BecomeUser, "DEFAULT_BECOME_METHOD": "sudo", "DEFAULT_STDOUT_CALLBACK": "default", "TAGS_SKIP": c.SkipTags, "ssh_args": c.SSHArgs,
		})
		var got map[string]any
		must(t, json.Unmarshal(data, &got))
		if diff := cmp.Diff(want, got); diff != "" || len(problems) > 0 {
			t.Error(problems, diff)
		}
	}
}

func TestOrderOfSearch(t *testing.T) {
	dir := project(t, "[defaults]\nremote_user=work\n")
	must(t, os.WriteFile(dir+"/home/.ansible.cfg", []byte("[defaults]\nremote_user=home\nremote_port=1\n"), 0o644))
	must(t, os.WriteFile(dir+"/ansible.cfg", []byte("[defaults]\nremote_user=named\ninventory=hosts\n"), 0o644))
	expect := func(user, warning string) *ansiblecfg.Config {
		t.Helper()
		c, problems := ansiblecfg.Load()
		if c.User != user || !strings.Contains(problems.Error(), warning) || warning == "" && len(problems) > 0 {
			t.Errorf("got %s and %q, want %s and %q", c.User, problems, user, warning)
		}
		return c
	}
	if expect("work", "").Port != 0 {
		t.Error("two files were merged")
	}
	t.Setenv("ANSIBLE_CONFIG", dir)
	if c := expect("named", ""); c.Inventory[0] != dir+"/hosts" {
		t.Errorf("the inventory is %v", c.Inventory)
	}
	t.Setenv("ANSIBLE_CONFIG", "gone.cfg")
	expect("work", "gone.cfg, which does not exist")
	must(t, os.Chmod(".", 0o777))
	expect("home", "anyone may write")
}

func TestNoDifferenceIsSilent(t *testing.T) {
	for text, want := range map[string]string{
		"[defaults]\nhash_behaviour = merge":                    "error ansible.cfg:2: hash_behaviour is supported only as replace",
		"[privilege_escalation]\nbecome_method=su":              "error ansible.cfg:2: become_method is supported only as sudo",
		"[defaults]\ntransport=winrm":                           "error ansible.cfg:2: transport must be one of",
		"[defaults]\nhost_key_checking = True # safe":           "error ansible.cfg:2: host_key_checking must be true or false",
		"[defaults]\nremote_user = a\n  timeout = 3":            "error ansible.cfg:2: remote_user must be one value",
		"[defaults]\nremote_user = “a”":                         "a curly quote",
		"[defaults]\ntimeout = 1\nTimeout = 2":                  "error ansible.cfg:3: the key Timeout is repeated",
		"[defaults]\nremote_port = 70000":                       "from 1 to 65535",
		"forks = 1":                                             "error ansible.cfg:1: this key is in no section",
		"[defaults]\nforks":                                     "error ansible.cfg:2: each line must be",
		"[defaults]\nfact_caching = jsonfile":                   "warning ansible.cfg:2: fact_caching is not supported",
		"[defaults]\nbecome = true":                             "warning ansible.cfg:2: become has no effect under [defaults]",
		"[default]\ninventory = hosts":                          "it belongs under [defaults]",
		"[defaults]\nremote_usr = a":                            `did you mean "remote_user"?`,
		"[defaults]\nlibrary = .":                               "warning ansible.cfg:2: library has no effect",
		"[ssh_connection]\nssh_args=-oStrictHostKeyChecking=no": "warning ansible.cfg:2: ssh_args turns off the checking of host keys",
	} {
		project(t, text)
		_, problems := ansiblecfg.Load()
		if len(problems) != 1 || !strings.Contains(map[bool]string{true: "warning ", false: "error "}[problems[0].Warning]+problems.Error(), want) {
			t.Errorf("%q gave %q, want %q", text, problems, want)
		}
	}
	project(t, "[defaults]\nforks=20\nhash_behaviour=replace\nstrategy=mitogen_linear\nprivate_role_vars=no\n[galaxy]\nserver=x\n")
	t.Setenv("ANSIBLE_ANY_ERRORS_FATAL", "1")
	if c, problems := ansiblecfg.Load(); len(problems) > 0 || c.Forks != 0 || c.PlayKeywords != "any_errors_fatal: true\nstrategy: linear\n" {
		t.Errorf("got %+v, %v", c, problems)
	}
	t.Setenv("ANSIBLE_HASH_BEHAVIOUR", "merge")
	if _, problems := ansiblecfg.Load(); !strings.Contains(problems.Error(), "the variable ANSIBLE_HASH_BEHAVIOUR") {
		t.Errorf("got %v", problems)
	}
}
