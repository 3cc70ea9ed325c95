package accounts

import (
	"cmp"
	"context"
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

// newKey works in a folder of its own, since the user could lay links in wait for ssh-keygen.
const newKey = `work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT &&
ssh-keygen -q -N '' -f "$work/key" "$@" && chown "$name:" "$work/key" "$work/key.pub" &&
{ [ -d "${key%/*}" ] || { mkdir -m 700 "${key%/*}" && chown -h "$name:" "${key%/*}"; }; } &&
mv -fT "$work/key" "$key" && mv -fT "$work/key.pub" "$key.pub" &&
{ restorecon "${key%/*}" "$key" "$key.pub" 2>/dev/null || :; }`

func (a userArgs) lookAtKey(ctx context.Context, work *converge.Work) error {
	file := cmp.Or(a.KeyFile, ".ssh/id_"+a.KeyType)
	locate := "key=" + transport.Quote(file) + "\n"
	if !path.IsAbs(file) {
		locate += "key=${home%/}/$key\n"
	}
	seen, err := converge.Read(ctx, work.Host, findUser(a.Name)+locate+converge.If(`[ -d "$home" ]`, "home")+
		converge.If(`[ -e "$key" ] || [ -e "$key.pub" ]`, "exists")+converge.If(`[ -L "${key%/*}" ]`, "linked")+
		script.Heading("key")+`printf %s "$key"`+"\n"+script.Heading("fingerprint")+`ssh-keygen -l -f "$key.pub" 2>/dev/null &&`+"\n"+
		script.Heading("public")+`[ -L "$key.pub" ] || cat "$key.pub" 2>/dev/null`)
	if err != nil {
		return err
	}
	file = seen.Sections["key"]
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
	words := options{"-t", a.KeyType}
	words.add(a.KeyBits > 0, "-b", strconv.Itoa(a.KeyBits))
	comment := `"ansible-generated on $(uname -n)"`
	if a.KeyComment != "" {
		comment = transport.Quote(a.KeyComment)
	}
	work.Diff(file, "", "a new "+a.KeyType+" key")
	work.Command(file+" does not exist", "making "+file,
		"name="+transport.Quote(a.Name)+" key="+script.Path(file), "set -- "+transport.Quote(words...)+" -C "+comment, newKey)
	return nil
}
