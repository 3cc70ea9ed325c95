package secret

import "testing"

func TestValuesAreHiddenAndTheirSurroundingsSpared(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"Tr0ub4dor", "mysql -pTr0ub4dor /x/Tr0ub4dor.d", "mysql -p******** /x/********.d"},
		{`a"b'c\d`, `"a\"b'c\\d" 'a"b'"'"'c\d'`, `"********" '********'`},
		{"first line\nsecond line\n", "  first line\n  second line", "  ********\n  ********"},
		{"Tr0ub4dor", "VHIwdWI0ZG9y", Mask},
		{"mlx5_0", "gpu-node01/mlx5_0/1 has mlx5_0", "gpu-node01/mlx5_0/1 has ********"},
		{"gpu-node0", "gpu-node01/mlx5_0/1", "gpu-node01/mlx5_0/1"},
		{"10.0.0.1", "10.0.0.12 and 10.0.0.1", "10.0.0.12 and ********"},
		{"1", "port 1 of 196.1", "port 1 of 196.1"},
		{"/", "a/b / c", "a/b / c"},
		{"abc", "abc, password: abc", "abc, password: ********"},
		{"abc", "abc", Mask},
		{"a=1", "a=1\n[\"a=1\"] a=12", "********\n[\"********\"] a=12"},
		{"", "text", "text"},
	} {
		for _, hostsFirst := range []bool{true, false} {
			var set Set
			if hostsFirst {
				set.ExemptHosts([]string{"gpu-node01"})
			}
			set.AddValue(c.secret)
			if !hostsFirst {
				set.ExemptHosts([]string{"gpu-node01"})
			}
			if got := set.Hide(c.text); got != c.want {
				t.Errorf("with %q, %q gave %q, want %q", c.secret, c.text, got, c.want)
			}
		}
	}
}

func TestADiffHidesTheOldValueToo(t *testing.T) {
	var set Set
	set.AddValue("new-S3cret")
	const head = "--- a\n+++ b\n@@ -1,3 +1,3 @@\n-port=1\n+port=2\n user=x\n"
	if got := set.HideInDiff(head + "-key=old-S3cret\n+key=new-S3cret\n"); got != head+"-********\n+key=********\n" {
		t.Error(got)
	}
}

func TestASecretThatIsCutInTwoDoesNotShow(t *testing.T) {
	var set Set
	set.AddPasswords("S3cret-S", "S3cret-S-Root#99", `Xy9-long"tail`, "hunter")
	const text, want = `a S3cret-S b hunter c S3cret-S-Root#99 d Xy9-long\"tail e`, "a ******** b ******** c ******** d ******** e"
	for cut := range len(text) {
		hidden, held := set.HideStart(text[:cut])
		if got := hidden + set.Hide(held+text[cut:]); got != want {
			t.Errorf("cut after %q: got %q, want %q", text[:cut], got, want)
		}
	}
}

func TestTheLongestSecretIsMaskedWheneverItCame(t *testing.T) {
	var set Set
	const text = "Ab-12345 Ab-123 Ab-12x Ab-129 Ab-1"
	for _, c := range []struct{ secret, want string }{
		{"Ab-123", "********45 ******** Ab-12x Ab-129 Ab-1"},
		{"Ab-12345", "******** ******** Ab-12x Ab-129 Ab-1"},
		{"Ab-129", "******** ******** Ab-12x ******** Ab-1"},
		{"Ab-12", "******** ******** ********x ******** Ab-1"},
	} {
		if set.AddPasswords(c.secret); set.Hide(text) != c.want {
			t.Errorf("after %q got %q, want %q", c.secret, set.Hide(text), c.want)
		}
	}
}
