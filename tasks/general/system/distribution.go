package system

import (
	"cmp"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/tasks/host/script"
)

// distribution is Ansible's name and family for an ID of os-release.
type distribution struct{ name, family string }

func knownDistributions() map[string]distribution {
	return map[string]distribution{
		"debian": {"Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian"}, "linuxmint": {"Linux Mint", "Debian"},
		"rhel": {"RedHat", "RedHat"}, "centos": {"CentOS", "RedHat"}, "rocky": {"Rocky", "RedHat"}, "almalinux": {"AlmaLinux", "RedHat"},
		"fedora": {"Fedora", "RedHat"}, "ol": {"OracleLinux", "RedHat"}, "amzn": {"Amazon", "RedHat"}, "scientific": {"Scientific", "RedHat"},
		"openEuler": {"openEuler", "RedHat"}, "sles": {"SLES", "Suse"}, "sle_hpc": {"SLES", "Suse"}, "sles_sap": {"SLES_SAP", "Suse"},
		"suse": {"SUSE", "Suse"}, "opensuse-leap": {"openSUSE Leap", "Suse"}, "opensuse-tumbleweed": {"openSUSE Tumbleweed", "Suse"},
		"arch": {"Archlinux", "Archlinux"}, "alpine": {"Alpine", "Alpine"},
	}
}

var (
	dottedVersion = regexp.MustCompile(`\b\d+\.\d+`)
	parenthesised = regexp.MustCompile(`\((.+)\)`)
)

func distributionFacts(found gathered) *value.Dict {
	release := script.Pairs(cmp.Or(found.files["/etc/os-release"], found.files["/usr/lib/os-release"]), "=")
	for key, text := range release {
		release[key] = strings.Trim(text, `"'`)
	}
	id := release["ID"]
	if id == "" {
		return nil
	}
	known := knownDistributions()
	this, isKnown := known[id]
	if !isKnown {
		this.name = cmp.Or(release["NAME"], id)
		for like := range strings.FieldsSeq(release["ID_LIKE"]) {
			this.family = cmp.Or(this.family, known[like].family)
		}
	}
	version, codename := release["VERSION_ID"], cmp.Or(release["VERSION_CODENAME"], script.Capture(parenthesised, release["VERSION"]))
	// These two keep their minor version out of os-release.
	switch id {
	case "debian":
		version = cmp.Or(dottedVersion.FindString(found.files["/etc/debian_version"]), version)
	case "centos":
		version = cmp.Or(dottedVersion.FindString(found.files["/etc/redhat-release"]), version)
		if strings.Contains(release["NAME"], "Stream") {
			codename = "Stream"
		}
	}
	major, minor, _ := strings.Cut(version, ".")
	if this.family == "Suse" {
		codename = cmp.Or(minor, "0")
	}
	facts := value.NewDict("distribution", this.name, "os_family", cmp.Or(this.family, this.name), "distribution_version", cmp.Or(version, "NA"),
		"distribution_major_version", cmp.Or(major, "NA"), "distribution_release", cmp.Or(codename, "NA"), "lsb", value.NewDict())
	if id == "debian" && minor != "" {
		facts.Set("distribution_minor_version", minor)
	}
	if this.family == "Debian" {
		facts.Set("lsb", value.NewDict("id", this.name, "description", release["PRETTY_NAME"], "codename", codename, "release", release["VERSION_ID"], "major_release", major))
	}
	return facts
}
