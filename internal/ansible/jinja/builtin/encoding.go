package builtin

import (
	"crypto"
	_ "crypto/md5" // the hashes register themselves
	"crypto/sha1"
	_ "crypto/sha256" // likewise
	_ "crypto/sha3"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	_ "golang.org/x/crypto/blake2b" // as above
	_ "golang.org/x/crypto/blake2s"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/vault"
)

func encodingFilters() functions {
	const base64Options = "encoding=utf-8|UTF-8|utf8|utf-16-le|utf-16le urlsafe="
	return functions{
		"b64encode": Define(base64Options, func(c *Call) any {
			return base64Alphabet(c).EncodeToString(python.Must(textEncoding(c).NewEncoder().Bytes([]byte(python.Text(c.Input)))))
		}),
		"b64decode":     Define(base64Options, base64Decode),
		"hash":          Define("hashtype=sha1|md5|sha224|sha256|sha384|sha512|sha3_224|sha3_256|sha3_384|sha3_512|blake2b|blake2s", func(c *Call) any { return digest(c.Choice("hashtype"), python.Text(c.Input)) }),
		"checksum sha1": ofText(func(text string) string { return digest("sha1", text) }),
		"md5":           ofText(func(text string) string { return digest("md5", text) }),
		"password_hash": Define("hashtype="+PasswordSchemes+" salt= salt_size= rounds=", passwordHash).varying(),
		"unvault":       decrypting(Define("secret vault_id=", unvault)),
		"to_uuid":       Define("namespace=", toUUID),
		"urlencode":     unary(urlEncode),
		"urldecode":     ofString(urlDecode),
	}
}

func base64Alphabet(c *Call) *base64.Encoding {
	if c.Flag("urlsafe", false) {
		return base64.URLEncoding
	}
	return base64.StdEncoding
}

func base64Decode(c *Call) any {
	decoded := python.Must(base64Alphabet(c).DecodeString(strings.Join(strings.Fields(python.Text(c.Input)), "")))
	return string(python.Must(textEncoding(c).NewDecoder().Bytes(decoded)))
}

func textEncoding(c *Call) encoding.Encoding {
	if strings.HasPrefix(c.Choice("encoding"), "utf-16") {
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

func digest(algorithm, text string) string {
	state := map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
		"sha3_224": crypto.SHA3_224, "sha3_256": crypto.SHA3_256, "sha3_384": crypto.SHA3_384, "sha3_512": crypto.SHA3_512,
		"blake2b": crypto.BLAKE2b_512, "blake2s": crypto.BLAKE2s_256,
	}[algorithm].New()
	state.Write([]byte(text))
	return hex.EncodeToString(state.Sum(nil))
}

func decrypting(f *Function) *Function {
	f.Decrypts = true
	return f
}

func unvault(c *Call) any {
	if !vault.IsEncrypted([]byte(c.owner())) {
		return c.Input
	}
	return python.Must(vault.NewKeyring([]vault.Password{{Text: c.text("secret", "")}}, false).Seal(c.owner()).Open())
}

// ansibleNamespace is the documented default namespace of to_uuid.
const ansibleNamespace = "361E6D51-FAEC-444A-9079-341386DA8E2E"

func toUUID(c *Call) any {
	namespace, err := hex.DecodeString(strings.ReplaceAll(c.text("namespace", ansibleNamespace), "-", ""))
	if err != nil || len(namespace) != 16 {
		panic(python.Failf("the namespace is not a UUID"))
	}
	id := sha1.Sum(append(namespace, python.Text(c.Input)...))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80 // version 5, RFC 4122
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func urlEncode(v any) string {
	if mapping, ok := v.(*python.Map); ok {
		v = python.NewList(mapping.Pairs())
	}
	if pairs, ok := v.(*python.List); ok {
		return join(pairs.Items(), "&", func(pair any) string {
			if python.Len(pair) != 2 {
				panic(python.Failf("expected pairs of key and value"))
			}
			return join(python.Items(pair), "=", func(side any) string { return url.QueryEscape(python.Text(side)) })
		})
	}
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(python.Text(v)))
}

var urlEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}|\+`)

func urlDecode(text string) string {
	return strings.ToValidUTF8(urlEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.QueryUnescape(escape) // the pattern admits only what parses
		return decoded
	}), "\uFFFD")
}
