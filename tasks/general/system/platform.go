package system

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
)

const platformFiles = "/etc/os-release /usr/lib/os-release /etc/debian_version /etc/redhat-release /etc/machine-id /etc/resolv.conf " +
	"/proc/1/comm /proc/loadavg /proc/cmdline /proc/sys/crypto/fips_enabled /sys/fs/selinux/enforce /etc/selinux/config /etc/ssh/ssh_host_*_key.pub"

//go:embed platform.sh
var platformScript script.File

func platformFacts(found gathered) *value.Dict {
	facts := kernelFacts(found)
	facts.Update(distributionFacts(found))
	facts.Update(userFacts(found))
	facts.Update(pythonFacts(found.Text("python")))
	facts.Update(loadFacts(found.files["/proc/loadavg"]))
	facts.Set("is_chroot", found.Has("chroot"))
	if clock := dateFacts(found.Text("date")); clock != nil {
		facts.Set("date_time", clock)
	}
	environment := module.ParseEnvironment(found.Text("env"))
	facts.Update(value.NewDict("env", sortedDict(environment), "pkg_mgr", found.Text("pkg_mgr"), "service_mgr", serviceManagerName(found),
		"selinux", selinuxFacts(found), "fips", found.file("/proc/sys/crypto/fips_enabled") == "1", "dns", dnsFacts(found.files["/etc/resolv.conf"])))
	if id := found.file("/etc/machine-id"); id != "" {
		facts.Set("machine_id", id)
	}
	facts.Update(cmdlineFacts(found.files["/proc/cmdline"]))
	confined := found.Has("apparmor")
	local, _ := localFacts(found)
	facts.Update(value.NewDict("local", local, "apparmor", value.NewDict("status", map[bool]string{false: "disabled", true: "enabled"}[confined])))
	for _, kind := range []string{"dsa", "rsa", "ecdsa", "ed25519"} {
		if words := strings.Fields(found.files["/etc/ssh/ssh_host_"+kind+"_key.pub"]); len(words) >= 2 {
			facts.Update(value.NewDict("ssh_host_key_"+kind+"_public", words[1], "ssh_host_key_"+kind+"_public_keytype", words[0]))
		}
	}
	return facts
}

// cmdlineFacts gives a repeated parameter its last value in cmdline, and all of them in proc_cmdline.
func cmdlineFacts(text string) *value.Dict {
	words, err := script.Split(text)
	if err != nil || len(words) == 0 {
		return nil
	}
	last, every, values := value.NewDict(), value.NewDict(), map[string][]any{}
	for _, word := range words {
		var v any = true
		name, text, valued := strings.Cut(word, "=")
		if valued {
			v = text
		}
		last.Set(name, v)
		values[name] = append(values[name], v)
		if every.Set(name, v); len(values[name]) > 1 {
			every.Set(name, values[name])
		}
	}
	return value.NewDict("cmdline", last, "proc_cmdline", every)
}

func kernelFacts(found gathered) *value.Dict {
	words := strings.Split(found.Line("uname"), " ")
	if len(words) < 4 {
		return value.NewDict()
	}
	node, machine := words[1], words[len(words)-1]
	architecture := machine
	if len(machine) == 4 && machine[0] == 'i' && strings.HasSuffix(machine, "86") {
		architecture = "i386"
	}
	// As Python's getfqdn: the first name with a dot, else the first name.
	fqdn := node
	line, _, _ := strings.Cut(found.Text("names"), "\n")
	if names := strings.Fields(line); len(names) > 1 {
		fqdn = names[1+max(0, slices.IndexFunc(names[1:], func(name string) bool { return strings.Contains(name, ".") }))]
	}
	hostname, _, _ := strings.Cut(node, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	facts := value.NewDict("system", words[0], "kernel", words[2], "kernel_version", strings.Join(words[3:len(words)-1], " "),
		"machine", machine, "architecture", architecture, "nodename", node, "hostname", hostname, "fqdn", fqdn, "domain", domain)
	if bits := found.Line("bits"); bits != "" {
		facts.Set("userspace_bits", bits)
		if architecture == "x86_64" || architecture == "i386" {
			facts.Set("userspace_architecture", map[string]string{"64": "x86_64", "32": "i386"}[bits])
		}
	}
	return facts
}

func loadFacts(loadavg string) *value.Dict {
	var one, five, fifteen float64
	if _, err := fmt.Sscan(loadavg, &one, &five, &fifteen); err != nil {
		return nil
	}
	return value.NewDict("loadavg", value.NewDict("1m", one, "5m", five, "15m", fifteen))
}

var identityPattern = regexp.MustCompile(`^uid=(\d+)(?:\((.*?)\))? gid=(\d+)`)

func userFacts(found gathered) *value.Dict {
	identity := identityPattern.FindStringSubmatch(found.Text("id"))
	if identity == nil {
		return nil
	}
	uid, gid := number(identity[1]), number(identity[3])
	facts := value.NewDict("user_id", cmp.Or(identity[2], identity[1]), "user_uid", uid, "user_gid", gid,
		"real_user_id", uid, "effective_user_id", uid, "real_group_id", gid, "effective_group_id", gid)
	if account := strings.Split(found.Line("passwd"), ":"); len(account) == 7 {
		facts.Update(value.NewDict("user_gid", number(account[3]), "user_gecos", account[4], "user_dir", account[5], "user_shell", account[6]))
	}
	return facts
}

// number returns the whole number that text starts with, or 0.
func number(text string) int64 {
	var n int64
	_, _ = fmt.Sscanf(text, "%d", &n) // n stays 0
	return n
}

func dateFacts(answer string) *value.Dict {
	words := strings.Fields(answer)
	if len(words) != 4 {
		return nil
	}
	zone, err := time.Parse("-0700", words[2])
	if err != nil {
		return nil
	}
	_, offset := zone.Zone()
	nanoseconds, _ := strconv.ParseInt(words[1], 10, 64) // not every date knows %N
	now := time.Unix(number(words[0]), nanoseconds).In(time.FixedZone(words[3], offset))
	weeksFromFirstMonday := (now.YearDay() + 6 - (int(now.Weekday())+6)%7) / 7
	return value.NewDict("year", now.Format("2006"), "month", now.Format("01"), "day", now.Format("02"),
		"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"),
		"weekday", now.Weekday().String(), "weekday_number", strconv.Itoa(int(now.Weekday())), "weeknumber", fmt.Sprintf("%02d", weeksFromFirstMonday),
		"epoch", words[0], "epoch_int", words[0], "date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601", now.UTC().Format("2006-01-02T15:04:05Z"), "iso8601_micro", now.UTC().Format("2006-01-02T15:04:05.000000Z"),
		"iso8601_basic", strings.Replace(now.Format("20060102T150405.000000"), ".", "", 1), "iso8601_basic_short", now.Format("20060102T150405"),
		"tz", words[3], "tz_offset", words[2])
}

func serviceManagerName(found gathered) string {
	switch {
	case found.Has("systemd") || found.file("/proc/1/comm") == "systemd":
		return "systemd"
	case found.Has("init.d"):
		return "sysvinit"
	}
	return "service"
}

func selinuxFacts(found gathered) *value.Dict {
	mode, enabled := map[string]string{"0": "permissive", "1": "enforcing"}[found.file("/sys/fs/selinux/enforce")]
	if !enabled {
		return value.NewDict("status", "disabled")
	}
	config := script.Pairs(found.files["/etc/selinux/config"], "=")
	return value.NewDict("status", "enabled", "mode", mode, "config_mode", cmp.Or(config["SELINUX"], "unknown"), "type", cmp.Or(config["SELINUXTYPE"], "unknown"))
}

func dnsFacts(resolvConf string) *value.Dict {
	facts, options := value.NewDict(), value.NewDict()
	var servers []string
	for line := range strings.Lines(resolvConf) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "nameserver":
			servers = append(servers, words[1])
			facts.Set("nameservers", servers)
		case words[0] == "search":
			facts.Set("search", words[1:])
		case words[0] == "options":
			for _, option := range words[1:] {
				name, text, valued := strings.Cut(option, ":")
				if options.Set(name, true); valued {
					options.Set(name, text)
				}
			}
			facts.Set("options", options)
		case words[0] == "domain":
			facts.Set("domain", words[1])
		}
	}
	return facts
}
