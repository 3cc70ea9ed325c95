package packages

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/standin"
)

// The stand-in shows the file table as its plan until a transaction has run.
const rehearsingDnf = `case $* in
*--assumeno*) [ -s table ] || { echo "Nothing to do."; exit; }; cat table; exit 1 ;;
*check-update) ;;
*) : >table; echo "perftest 0 1 1 x86_64" >installed ;;
esac`

func TestDnf(t *testing.T) {
	const (
		head    = "Dependencies resolved.\n=====\n Package  Arch  Version  Repository  Size\n=====\n"
		summary = "\nTransaction Summary\n=====\nOperation aborted.\n"
		group   = "Installing Groups:\n Infiniband Support\n"
		members = "Installing group/module packages:\n a-long-name\n      x86_64 1-1 base 1 k\n"
	)
	for _, c := range []struct{ args, table, call, diff, failure string }{
		{"name: perftest, enablerepo: 'a,b', disablerepo: '*', nobest: true", "",
			"--disablerepo=* --enablerepo=a --enablerepo=b --setopt=best=0 -y --setopt=clean_requirements_on_remove=0 install perftest", "|perftest", ""},
		{"name: perftest, state: latest, update_only: true", "", "", "", ""},
		{"name: '@Infiniband Support'", head + members + group + summary, "-y install @Infiniband Support", "|a-long-name", ""},
		{"name: '@Infiniband Support'", head + group + summary, "", "", ""},
		{"name: '*', state: latest, security: true", head + "Upgrading:\n a x86_64 2-1 base 1 k\n" + summary, "--security -y upgrade", "a|a (latest)", ""},
		{"name: '*', state: latest", "", "", "", ""},
		{"autoremove: true", head + "Removing:\n a x86_64 2-1 @base 1 k\n" + summary, "-y autoremove", "a|", ""},
		{"name: /a.rpm", head + "Downgrading:\n a x86_64 1-1 @commandline 1 k\n" + summary, "", "", "allow_downgrade"},
		{"name: '@none'", "Error: Nothing to do.\n", "", "", "Error: Nothing to do."},
		{"name: '*', state: absent", "", "", "", "goes alone"},
	} {
		m := standin.New(t, map[string]string{"dnf": rehearsingDnf, "rpm": `[ "$1" = -qa ] && cat installed`})
		m.Write("installed", "")
		m.Write("table", c.table)
		m.CheckMode, m.DiffMode = true, true
		foreseen, _ := moduletest.Run(t, dnfModule(), m.Host, "{"+c.args+"}")
		m.CheckMode = false
		result, err := moduletest.Run(t, dnfModule(), m.Host, "{"+c.args+"}")
		call, diff := "", ""
		for _, line := range m.Calls("-y") {
			if !strings.Contains(line, "check-update") {
				call += strings.NewReplacer("dnf ", "", "--setopt=localpkg_gpgcheck=1 ", "").Replace(line)
			}
		}
		for _, d := range result.Diffs {
			diff += strings.ReplaceAll(d.Before+"|"+d.After, "\n", "")
		}
		if call != c.call || diff != c.diff || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s: did %q and showed %q, with the error %v", c.args, call, diff, err)
		}
		if want := c.call != ""; err == nil && (result.Changed != want || foreseen.Changed != want) {
			t.Errorf("%s: changed is %v, and %v in check mode", c.args, result.Changed, foreseen.Changed)
		}
	}
}

func TestPackageHandsDnfADownload(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "payload") }))
	defer server.Close()
	m := standin.New(t, map[string]string{
		"dnf": `for last; do :; done; [ "$(cat "$last")" = payload ] || exit 9` + "\n" + rehearsingDnf,
		"rpm": `[ "$1" = -qa ] && cat installed`,
	})
	m.Write("installed", "")
	m.Write("table", "Dependencies resolved.\nInstalling:\n perftest x86_64 1-1 @commandline 1 k\n\nTransaction Summary\nOperation aborted.\n")
	for _, installs := range []int{1, 0} {
		result, err := moduletest.Run(t, packageModule(), m.Host, "{use: dnf, state: installed, disable_gpg_check: true, name: '"+server.URL+"/a.rpm'}")
		if calls := m.Calls("-y"); err != nil || result.Changed != (installs == 1) || len(calls) != installs {
			t.Errorf("changed is %v after %q, with the error %v", result.Changed, calls, err)
		}
	}
}
