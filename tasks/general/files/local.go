package files

import (
	"context"
	"crypto"
	_ "crypto/md5"  // for the md5sum that Ansible returns
	_ "crypto/sha1" // for the checksum that Ansible returns
	"encoding/hex"
	"io"
	"io/fs"
	"os"

	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/transport"
)

// findLocal returns the path and description of an input on the control machine.
func findLocal(host *module.Host, input module.Input) (string, fs.FileInfo, error) {
	// The host may be this machine, or share its files.
	host.Turn.Doubt()
	paths, err := host.Files.Find(input)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(paths[0])
	return paths[0], info, err
}

// sourceDuringLogin is localSource, but connects while a large file is being hashed.
func sourceDuringLogin(ctx context.Context, host *module.Host, path string, info fs.FileInfo, decrypt bool) (*transport.Source, error) {
	if hostfile.IsLarge(1, info.Size()) && host.Turn == nil {
		go func() { _, _ = host.Source(path) }()
		if err := host.Conn.Connect(ctx, host.Become); err != nil {
			return nil, err
		}
	}
	return localSource(host, path, decrypt)
}

// localSource is host.Source for a file that may be encrypted. Its plain text is kept in memory only.
func localSource(host *module.Host, path string, decrypt bool) (*transport.Source, error) {
	source, err := host.Source(path)
	if err != nil || !decrypt {
		return source, err
	}
	return module.Once(host.Memo, "plain text of "+path+" "+source.SHA256(), func() (*transport.Source, error) {
		if !vault.IsEncryptedFile(path) {
			return source, nil
		}
		file, err := host.Vault.ReadContent(path)
		if err != nil {
			return nil, err
		}
		return transport.BytesSource([]byte(file.Text)), nil
	})
}

// digest hashes a source. A large one is read once for all hosts.
func digest(host *module.Host, source *transport.Source, algorithm crypto.Hash) (string, error) {
	compute := func() (string, error) {
		reader, err := source.Open()
		if err != nil {
			return "", err
		}
		defer reader.Close()
		hash := algorithm.New()
		_, err = io.Copy(hash, reader)
		return hex.EncodeToString(hash.Sum(nil)), err
	}
	if source.Size() < 64<<10 {
		return compute()
	}
	return module.Once(host.Memo, algorithm.String()+" of "+source.SHA256(), compute)
}

// setDigests sets checksum, and md5sum for a file that is transferred.
func setDigests(host *module.Host, source *transport.Source, transferred bool, result *module.Result) error {
	if host.ResultUnread {
		return nil
	}
	sum, err := digest(host, source, crypto.SHA1)
	result.Set("checksum", sum)
	if err == nil && transferred {
		sum, err = digest(host, source, crypto.MD5)
		result.Set("md5sum", sum)
	}
	return err
}

func modeBits(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for flag, bit := range map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}

// preserving settles mode: preserve, given the mode of the source.
func preserving(wanted hostfile.Wanted, source uint32) hostfile.Wanted {
	if wanted.Mode.Preserve {
		return wanted.WithMode(hostfile.Exactly(source))
	}
	return wanted
}
