package hostfile

import "testing"

func TestModes(t *testing.T) {
	for _, c := range []struct {
		given         any
		current, want uint32
		folder        bool
	}{
		{"644", 0, 0o644, false}, {"0o2755", 0, 0o2755, true}, {int64(420), 0, 0o644, false}, {"0", 0o777, 0, false},
		{"u=rwX,go=rX", 0o600, 0o644, false}, {"u=rwX,go=rX", 0o700, 0o755, false}, {"a+X", 0o600, 0o711, true},
		{"+w", 0o444, 0o644, false}, {"g=u,o=", 0o607, 0o660, false}, {"g+s,+t", 0o755, 0o3755, true},
		{"u=rw-w+x", 0o4777, 0o577, false}, {"", 0o123, 0o123, false},
	} {
		var mode Mode
		err := mode.Decode(c.given)
		if got := mode.Apply(c.current, c.folder, 0o022); err != nil || got != c.want {
			t.Errorf("%v on %04o gives %04o (%v), want %04o", c.given, c.current, got, err, c.want)
		}
	}
	for _, bad := range []any{"888", "17777", int64(-1), int64(4096), "u+q", "rw", "u+x,", true, 6.44, []any{}} {
		if new(Mode).Decode(bad) == nil {
			t.Errorf("%v was taken for a mode", bad)
		}
	}
}
