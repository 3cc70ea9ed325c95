package yamlfile

import (
	"gopkg.in/yaml.v3"

	"rdmarun/internal/secret"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
)

const vaultTag = "!vault"

// Sealed returns vault text as a value that is decrypted when it is first used.
func (r Reader) Sealed(text string, at source.Position) (value.Template, error) {
	sealed, err := r.Vault.Seal(text)
	return value.Template{Text: text, At: at, Sealed: sealed}, err
}

func (b *builder) sealed(raw *yaml.Node) value.Template {
	sealed, err := b.reader.Sealed(raw.Value, b.position(raw))
	b.problems.Add(sealed.At, err)
	return sealed
}

// conceal makes secrets of the values of an encrypted file. In a playbook or a
// list of tasks, what says which step runs where stays readable.
func conceal(node *Node, secrets *secret.Set, isStep bool) {
	for _, item := range node.Items {
		conceal(item, secrets, isStep)
	}
	for _, entry := range node.Entries {
		switch key := entry.Key.Text; {
		case isStep && (key == "name" || key == "hosts" || key == "tags" || key == "notify" || key == "listen"):
		case isStep && (key == "tasks" || key == "pre_tasks" || key == "post_tasks" || key == "handlers" || key == "block" || key == "rescue" || key == "always"):
			conceal(entry.Value, secrets, true)
		default:
			conceal(entry.Value, secrets, false)
		}
	}
	if _, isBool := node.Scalar.(bool); node.Scalar != nil && !isBool {
		secrets.AddScalar(node.Scalar)
		secrets.AddTemplate(node.Text) // 0644 as well as 420
	}
}
