package system

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/standin"
)

func expect(t *testing.T, facts *value.Dict, want map[string]string) {
	t.Helper()
	for path, text := range want {
		if got := at(facts, path); got != text {
			t.Errorf("%s is %q, want %q", path, got, text)
		}
	}
}

func gather(t *testing.T, programs map[string]string, args string) (*value.Dict, []string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("most facts need a Linux host")
	}
	if programs["getent"] == "" {
		programs["getent"] = "exit 2"
	}
	m := standin.New(t, programs)
	m.Environment = append(m.Environment, "ODD=a\n$(b)=c")
	result, err := moduletest.Run(t, setupModule(), m.Host, args)
	if err != nil {
		t.Fatal(err)
	}
	return result.Facts, result.Warnings
}

func TestSetup(t *testing.T) {
	facts, _ := gather(t, map[string]string{
		"uname":  "echo Linux gpu07 5.14.0-427.el9.aarch64 '#1 SMP Tue' aarch64",
		"getent": `case $* in *hosts*) echo 10.0.0.7 gpu07 gpu07.hpc.example ;; *) echo 'ops:x:5:6:Ops:/home/ops:/bin/sh' ;; esac`,
		"date":   "echo 1767225600 123456000 -0500 EST",
		"ip": `case $* in
*address*) cat <<'END'
1: lo    inet 127.0.0.1/8 scope host lo\       valid_lft forever
4: ib-0    inet 10.9.0.7/24 brd 10.9.0.255 scope global ib-0\       valid_lft forever
4: ib-0    inet 10.1.2.7/20 brd 10.1.15.255 scope global ib-0:1\       valid_lft forever
4: ib-0    inet6 fe80::7/64 scope link \       valid_lft forever
END
;;
-4*) echo default via 10.1.0.1 dev ib-0 metric 100; echo default via 10.9.0.1 dev ib-0 metric 200 ;;
esac`,
	}, "{}")
	expect(t, facts, map[string]string{
		"hostname": "gpu07", "fqdn": "gpu07.hpc.example", "domain": "hpc.example", "kernel": "5.14.0-427.el9.aarch64", "architecture": "aarch64",
		"user_uid": strconv.Itoa(os.Getuid()), "user_dir": "/home/ops", "env.ODD": "a\n$(b)=c",
		"date_time.date": "2025-12-31", "date_time.iso8601_micro": "2026-01-01T00:00:00.123456Z", "date_time.weeknumber": "52",
		"all_ipv4_addresses": "['10.9.0.7', '10.1.2.7']", "ib_0.ipv4.address": "10.9.0.7", "default_ipv6": "{}", "lo.type": "loopback",
		"default_ipv4.address": "10.1.2.7", "default_ipv4.netmask": "255.255.240.0", "default_ipv4.alias": "ib-0:1", "default_ipv4.gateway": "10.1.0.1",
	})
	if number(at(facts, "memtotal_mb")) <= 0 || number(at(facts, "processor_vcpus")) <= 0 {
		t.Errorf("the memory is %s and the processors %s", at(facts, "memtotal_mb"), at(facts, "processor_vcpus"))
	}
}

func TestSetupOutlastsDeadServersAndMissingTools(t *testing.T) {
	facts, warnings := gather(t, map[string]string{
		"uname": "echo Linux gpu07 6.1 v x86_64", "ip": "exit 127", "stat": "exec sleep 600",
		"getent": `[ "$1" = hosts ] && exec sleep 600; exit 2`,
	}, "gather_timeout: 1")
	expect(t, facts, map[string]string{"fqdn": "gpu07", "default_ipv4": "None", "user_dir": "None"})
	if mounts := at(facts, "mounts"); len(warnings) != 1 || mounts == "None" || strings.Contains(mounts, "size_total") {
		t.Errorf("the warnings are %q and the mounts %s", warnings, mounts)
	}
}

func TestPythonAndChassis(t *testing.T) {
	facts, _ := gather(t, map[string]string{"python3.14": "echo Python 3.14.0rc2", "getconf": "echo 32", "uname": "echo Linux gpu07 6.1 v x86_64"}, "gather_subset: python")
	expect(t, facts, map[string]string{"python_version": "3.14.0rc2", "python.version_info": "[3, 14, 0, 'candidate', 2]", "userspace_architecture": "i386"})
	if facts, _ = gather(t, map[string]string{"python3.14": "exit 127"}, "gather_subset: python"); facts.Has("python") {
		t.Errorf("a broken Python is %s", at(facts, "python"))
	}
	for chassis, want := range map[string]string{"23": "Rack Mount Chassis", "": "NA", "99": "unknown (99)"} {
		if got := formFactor(chassis); got != want {
			t.Errorf("chassis type %q is %q, want %q", chassis, got, want)
		}
	}
}

func TestFilterAndSubsets(t *testing.T) {
	facts, _ := gather(t, map[string]string{}, "filter: ['ansible_mem?otal_*', kernel]")
	if got := strings.Join(facts.Names(), " "); got != "kernel memtotal_mb" {
		t.Errorf("the filter kept %s", got)
	}
	for given, want := range map[string]string{
		"all": "min hardware network virtual", "!all": "min", "!hardware !facter": "min network virtual", "network": "min network",
		"!all !min default_ipv4": "network", "!all !min distribution": "min", "!all !min": "",
	} {
		chosen, err := setupArgs{Subsets: strings.Fields(given)}.chosen()
		var names []string
		for _, s := range chosen {
			names = append(names, s.name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s chose %q (%v), want %q", given, got, err, want)
		}
	}
	if (setupArgs{Subsets: []string{"facter"}}).Validate() == nil {
		t.Error("facter was not refused")
	}
}

func TestDistributions(t *testing.T) {
	for release, want := range map[string]string{
		"ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm":          "Debian Debian 12.11 12 bookworm",
		"ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble":          "Ubuntu Debian 24.04 24 noble",
		"ID=\"rocky\"\nVERSION_ID=\"9.4\"\nVERSION=\"9.4 (Blue Onyx)\"":    "Rocky RedHat 9.4 9 Blue Onyx",
		"ID=\"centos\"\nVERSION_ID=\"7\"\nVERSION=\"7 (Core)\"":            "CentOS RedHat 7.9 7 Core",
		"ID=\"sles\"\nVERSION_ID=\"15.5\"":                                 "SLES Suse 15.5 15 5",
		"ID=site\nNAME=\"Site OS\"\nID_LIKE=\"rhel fedora\"\nVERSION_ID=3": "Site OS RedHat 3 3 NA",
	} {
		facts := distributionFacts(gathered{files: map[string]string{
			"/etc/os-release": release, "/etc/debian_version": "12.11\n", "/etc/redhat-release": "CentOS Linux release 7.9.2009 (Core)\n",
		}})
		var got []string
		for name := range strings.FieldsSeq("distribution os_family distribution_version distribution_major_version distribution_release") {
			got = append(got, at(facts, name))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func at(facts *value.Dict, path string) string {
	var v any = facts
	for key := range strings.SplitSeq(path, ".") {
		dict, _ := v.(*value.Dict)
		v, _ = dict.Get(key)
	}
	return value.Text(v)
}

func TestUsableProcessorsAreOnlineAndAllowed(t *testing.T) {
	for allowed, want := range map[string]int64{"0-255": 5, "1": 1, "0,2-9": 3, "64-68": 5} {
		found := gathered{files: map[string]string{
			onlineFile: "0-2,8,10\n", "/proc/cpuinfo": strings.Repeat("processor\t: 0\n\n", 5), "/proc/self/status": "Cpus_allowed_list:\t" + allowed + "\n",
		}}
		if got := usableProcessors(found); got != want {
			t.Errorf("with %q allowed: %d, want %d", allowed, got, want)
		}
	}
}
