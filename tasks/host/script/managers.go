package script

import _ "embed"

// FindPackageManager sets $manager to apt, dnf, yum, zypper or unknown.
//
//go:embed manager.sh
var FindPackageManager File

// RunsSystemd is true on a host that was booted by systemd.
const RunsSystemd = "[ -d /run/systemd/system ]"
