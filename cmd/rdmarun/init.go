package main

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
)

//go:embed starter
var starter embed.FS

func initCommand(c *cli.Context) error {
	if err := atMostOperands(c, 1); err != nil {
		return err
	}
	dir := cmp.Or(c.Args().First(), ".")
	hosts, site := filepath.Join(dir, "hosts.yaml"), filepath.Join(dir, "site.yaml")
	for _, path := range []string{hosts, site} {
		if _, err := os.Lstat(path); err == nil {
			return source.Problem{Message: path + " exists already; nothing was written", Hint: "name another folder: rdmarun init DIR"}
		}
	}
	files, err := fs.Sub(starter, "starter")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return err
	}
	const next = "Wrote %[1]s and %[2]s. Put your hosts in %[1]s, then run one of:\n\n  rdmarun validate -i %[1]s\n  rdmarun -i %[1]s %[2]s\n"
	return show(c, printable.Text(fmt.Sprintf(next, hosts, site)))
}
