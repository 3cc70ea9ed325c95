package yamlfile

import (
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/secret"
	"rdmarun/internal/text/source"
)

const vaultTag = "!vault"

// sealed returns vault text as a value that is decrypted when it is first used.
func (b *builder) sealed(text string, at source.Position) value.Template {
	return value.Template{Text: text, At: at, Sealed: b.reader.Vault.Seal(text)}
}

// unwrapped reads the objects that stand for !vault and !unsafe in JSON.
func (b *builder) unwrapped(node *Node) *Node {
	if len(node.Entries) != 1 || node.Entries[0].Value.Kind != Scalar {
		return node
	}
	inner := *node.Entries[0].Value
	switch node.Entries[0].Key.Text {
	case "__ansible_vault":
		inner.Scalar = b.sealed(inner.Text, inner.At)
	case "__ansible_unsafe":
		inner.Scalar = inner.Text
	default:
		return node
	}
	return &inner
}

// markSecrets makes secrets of the values of an encrypted file. In a playbook or a
// list of tasks, what says which step runs where stays readable.
func markSecrets(node *Node, secrets *secret.Set, isStep bool) {
	for _, item := range node.Items {
		markSecrets(item, secrets, isStep)
	}
	for _, entry := range node.Entries {
		switch key := entry.Key.Text; {
		case isStep && (key == "name" || key == "hosts" || key == "tags" || key == "notify" || key == "listen"):
		case isStep && (key == "tasks" || key == "pre_tasks" || key == "post_tasks" || key == "handlers" || key == "block" || key == "rescue" || key == "always"):
			markSecrets(entry.Value, secrets, true)
		default:
			markSecrets(entry.Value, secrets, false)
		}
	}
	if _, isBool := node.Scalar.(bool); node.Scalar != nil && !isBool {
		secrets.AddNested(node.Scalar)
		secrets.AddTemplate(node.Text) // 0644 as well as 420
	}
}
