package job

import (
	"path"

	"rdmarun/internal/module"
)

// LockFile returns the file that a running job holds with flock. While a reader
// holds it shared, no job begins.
func LockFile(host *module.Host) (string, error) {
	folder, err := host.Setting(folderVariable, defaultFolder)
	return path.Join(folder, "lock"), err
}
