package firmware

import (
	"fmt"

	"rdmarun/tasks/host/adapter"
)

// firmwareVersion is zero if it is unknown.
type firmwareVersion [3]int

func parseFirmwareVersion(text string) firmwareVersion {
	if numbers := adapter.ParseVersion(text); len(numbers) == len(firmwareVersion{}) {
		return firmwareVersion(numbers)
	}
	return firmwareVersion{}
}

func (v firmwareVersion) known() bool { return v != firmwareVersion{} }

func (v firmwareVersion) before(other firmwareVersion) bool {
	return adapter.Version(v[:]).Compare(other[:]) < 0
}

func (v firmwareVersion) String() string {
	if !v.known() {
		return "unknown"
	}
	return fmt.Sprintf("%d.%d.%04d", v[0], v[1], v[2])
}
