package files

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAReplacedFileKeepsItsAccessList(t *testing.T) {
	if exec.Command("cp", "--attributes-only", "--version").Run() != nil {
		t.Skip("this machine's cp cannot copy attributes")
	}
	// The owner and one named user may read and write; the group may not.
	list := binary.LittleEndian.AppendUint32(nil, 2)
	const nobody = 1<<32 - 1
	for _, entry := range [][3]uint64{{1, 6, nobody}, {2, 6, uint64(os.Getuid())}, {4, 0, nobody}, {16, 6, nobody}, {32, 0, nobody}} {
		list = binary.LittleEndian.AppendUint64(list, entry[0]|entry[1]<<16|entry[2]<<32)
	}
	for name, args := range map[string]string{"copy": `{dest: "{{ D }}/f", content: "old\nnew\n"}`, "lineinfile": `{path: "{{ D }}/f", line: new}`} {
		s := newSite(t)
		s.write("f", "old\n")
		attributes := map[string][]byte{"system.posix_acl_access": list, "user.note": []byte("kept")}
		for attribute, want := range attributes {
			if err := unix.Setxattr(s.path("f"), attribute, want, 0); err != nil {
				t.Skipf("this file system has no %s: %v", attribute, err)
			}
		}
		s.run(name, args)
		s.holds("f", "old\nnew\n")
		for attribute, want := range attributes {
			got := make([]byte, len(want))
			if _, err := unix.Getxattr(s.path("f"), attribute, got); err != nil || !bytes.Equal(got, want) {
				t.Errorf("after %s, %s is %q: %v", name, attribute, got, err)
			}
		}
	}
}
