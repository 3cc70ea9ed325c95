package script

import "testing"

func TestAFileLosesItsCommentsButNotThoseOfItsValues(t *testing.T) {
	const file File = "# why\n\nif a; then\n\t# how\n\techo \"$#\" '# kept'\nfi\n"
	const want = "name='a\n# b\n\tc'\nif a; then\necho \"$#\" '# kept'\nfi\n"
	if got := file.With("name", "a\n# b\n\tc"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
