package accounts

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"strconv"

	"rdmarun/internal/ansible/value"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// keyArgs are the arguments of user that make a key pair.
type keyArgs struct {
	Generate   bool   `arg:"generate_ssh_key" doc:"Make an SSH key for the user, if there is none."`
	KeyType    string `arg:"ssh_key_type" default:"rsa" choices:"rsa,dsa,ecdsa,ed25519" doc:"Its type."`
	KeyBits    int    `arg:"ssh_key_bits" min:"0" doc:"Its size, if not ssh-keygen's own."`
	KeyFile    string `arg:"ssh_key_file" doc:"Its file, from the home, if not .ssh/id_TYPE."`
	KeyComment string `arg:"ssh_key_comment" doc:"Its comment, if not \"ansible-generated on HOST\"."`
}

//go:embed keygen.sh
var newKey script.File

//go:embed sshkey.sh
var describeKey script.File

func (a userArgs) lookAtKey(ctx context.Context, work *converge.Work) error {
	file := cmp.Or(a.KeyFile, ".ssh/id_"+a.KeyType)
	seen, err := converge.Read(ctx, work.Host, findUser(a.Name)+describeKey.With("key", file))
	if err != nil {
		return err
	}
	file = seen.Text("key")
	work.Outcome = value.NewDict("ssh_key_file", file, "ssh_public_key", seen.Line("public"), "ssh_fingerprint", seen.Line("fingerprint"))
	work.Result.Values = work.Outcome
	switch {
	case seen.Has("exists") && (!a.Force || work.Confirming):
		return nil
	case seen.Has("linked"):
		return fmt.Errorf("%s is a symbolic link, which will not be written through", path.Dir(file))
	case !seen.Has("home") && !path.IsAbs(a.KeyFile) && !work.Host.CheckMode:
		return fmt.Errorf("%s has no home to keep a key in", a.Name)
	}
	words := script.Argv{"-t", a.KeyType}
	words.AddIf(a.KeyBits > 0, "-b", strconv.Itoa(a.KeyBits))
	comment := `"ansible-generated on $(uname -n)"`
	if a.KeyComment != "" {
		comment = transport.Quote(a.KeyComment)
	}
	work.Diff(file, "", "a new "+a.KeyType+" key")
	work.Command(file+" does not exist", "making "+file,
		"set -- "+transport.Quote(words...)+" -C "+comment, newKey.With("name", a.Name, "key", script.Operand(file)))
	return nil
}
