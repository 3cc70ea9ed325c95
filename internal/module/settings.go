package module

import (
	"fmt"
	"reflect"
	"strings"

	"rdmarun/internal/ansible/value"
)

// Setting returns the text of a variable, or fallback if it is undefined or null.
func (h *Host) Setting(name, fallback string) (string, error) {
	v, defined, err := h.Variables.Lookup(name)
	if err != nil || !defined || v == nil {
		return fallback, err
	}
	text, isText := v.(string)
	if !isText {
		return "", fmt.Errorf("%s must be a string, not %s", name, value.Kind(v))
	}
	return text, nil
}

// Variable decodes a variable as an argument of type T is decoded. One that is
// undefined or null gives the zero value.
func Variable[T any](host *Host, name string) (decoded T, err error) {
	v, defined, err := host.Variables.Lookup(name)
	if err != nil || !defined || v == nil {
		return decoded, err
	}
	if err := convert(v, reflect.ValueOf(&decoded).Elem()); err != nil {
		return decoded, fmt.Errorf("%s: %w", name, err)
	}
	return decoded, nil
}

// Sysroot returns rdma_sysroot, the prefix of the host's /sys and /proc.
func (h *Host) Sysroot() (string, error) {
	root, err := h.Setting("rdma_sysroot", "")
	if root != "" && !strings.HasPrefix(root, "/") {
		return "", fmt.Errorf("rdma_sysroot must be an absolute path, not %q", root)
	}
	return strings.TrimRight(root, "/"), err
}
