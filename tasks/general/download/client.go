package download

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed fetch.sh
var fetchScript script.File

// Client is the arguments that say how to ask a server.
type Client struct {
	Username string `arg:"url_username" aliases:"username" doc:"The user for the server."`
	Timeout  int    `arg:"timeout,seconds" default:"10" min:"1" doc:"Seconds that the server may stay silent."`
	HTTPOptions
}

// HTTPOptions are those arguments on which get_url and uri agree.
type HTTPOptions struct {
	Headers        *value.Dict `arg:"headers" doc:"More HTTP headers."`
	Password       string      `arg:"url_password" aliases:"password" doc:"That user's password."`
	ForceBasicAuth bool        `arg:"force_basic_auth" doc:"Send them at once, without waiting to be asked."`
	Agent          string      `arg:"http_agent" default:"ansible-httpget" doc:"The User-Agent header."`
	ValidateCerts  bool        `arg:"validate_certs" default:"true" doc:"Verify the server's certificate."`
	ClientCert     string      `arg:"client_cert,expand" doc:"A PEM certificate on the host, to present to the server."`
	ClientKey      string      `arg:"client_key,expand" doc:"Its key, if that is in another file."`
	UseProxy       bool        `arg:"use_proxy" default:"true" doc:"Heed the proxy variables of the task's environment."`
	UseNetrc       bool        `arg:"use_netrc" default:"true" doc:"Take credentials from ~/.netrc or, with curl, from the file that NETRC names."`
	Decompress     bool        `arg:"decompress" default:"true" doc:"Unpack an answer whose Content-Encoding is gzip, which takes gzip on the host."`
}

func (c Client) headers() []string {
	var lines []string
	for name, v := range c.Headers.All() {
		lines = append(lines, value.Text(name)+": "+value.Text(v))
	}
	return lines
}

func (c Client) check() error {
	if strings.ContainsAny(strings.Join(append(c.headers(), c.Username, c.Password, c.Agent, c.ClientCert, c.ClientKey), ""), "\r\n\x00") {
		return errors.New("a header, credential or path holds a line break")
	}
	return nil
}

// parseURL keeps the text, which may hold a password, out of its errors.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.ReplaceAll(text, " ", "%20"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" && address.Scheme != "ftp" && address.Scheme != "file" {
		return nil, errors.New("needs a URL that starts with http://, https://, ftp:// or file://")
	}
	return address, nil
}

// shown returns a URL without the parts that may be secret.
func shown(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

func curlSetting(key, text string) string {
	return key + ` = "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// configuration returns sh that sets the request in each program's own syntax,
// so that none of it is on a command line.
func (c Client) configuration(r request) string {
	address, headers := *r.address, append(c.headers(), r.headers...)
	var curl, wget strings.Builder
	set := func(when bool, curlKey, wgetKey, text string) {
		if when {
			fmt.Fprintln(&curl, curlSetting(curlKey, text))
			fmt.Fprintf(&wget, "%s = %s\n", wgetKey, text)
		}
	}
	say := func(when bool, curlLine, wgetLine string) {
		if when {
			fmt.Fprintln(&curl, curlLine)
			fmt.Fprintln(&wget, wgetLine)
		}
	}
	if address.User != nil && c.Username == "" {
		c.Username = address.User.Username()
		c.Password, _ = address.User.Password()
	}
	address.User = nil
	if c.Username != "" && c.ForceBasicAuth {
		headers = append(headers, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)))
	} else if c.Username != "" {
		say(true, "anyauth\n"+curlSetting("user", c.Username+":"+c.Password), "user = "+c.Username+"\npassword = "+c.Password)
	}
	for _, header := range headers {
		set(true, "header", "header", header)
	}
	say(true, curlSetting("url", address.String()), "")
	// wget looks for a body after 304 Not Modified, until the server hangs up or the time is out.
	say(true, "", "http_keep_alive = off")
	set(true, "user-agent", "user_agent", c.Agent)
	set(true, "connect-timeout", "timeout", strconv.Itoa(c.Timeout))
	set(true, "speed-time", "read_timeout", strconv.Itoa(c.Timeout))
	set(c.ClientCert != "", "cert", "certificate", c.ClientCert)
	set(c.ClientKey != "", "key", "private_key", c.ClientKey)
	set(r.authority != "", "cacert", "ca_certificate", r.authority)
	say(!r.stay, "location", "")
	say(r.stay, "", "max_redirect = 0")
	switch {
	case r.method == "" || r.method == http.MethodGet && !r.hasBody():
	case r.method == http.MethodHead:
		say(true, "head", "method = HEAD")
	default:
		set(true, "request", "method", r.method)
	}
	say(!c.ValidateCerts, "insecure", "check_certificate = off")
	say(!c.UseProxy, `noproxy = "*"`, "use_proxy = off")
	say(c.UseNetrc && c.Username == "", "netrc-optional", "")
	say(!c.UseNetrc, "", "netrc = off")
	return script.Assign("curl_settings", curl.String(), "wget_settings", wget.String(), "url", address.String())
}

// request is what one exchange adds to a Client.
type request struct {
	address *url.URL
	headers []string
	// method is empty for a plain download.
	method string
	// The body is given, or is a file of the host.
	body     []byte
	bodyFile string
	// authority is a file of certificates to trust.
	authority string
	// stay leaves a redirection unfollowed.
	stay bool
	// keep leaves the answer on the host, below parent or else the temporary folder.
	keep   bool
	parent string
	// content says when the answer is sent to the control machine: always, for json, or never.
	content string
}

func (r request) hasBody() bool { return r.body != nil || r.bodyFile != "" }

// response is a download in a private folder of the host.
type response struct {
	folder string
	// status is 0 where the protocol has none.
	status int
	reason string
	// headers are those of the last answer, and earlier those that led to it.
	headers, earlier string
	// failure is the program's message.
	failure string
	content string
}

func (r response) body() string { return r.folder + "/body" }

// discard works even if ctx is done.
func (r response) discard(ctx context.Context, host *module.Host) {
	if r.folder != "" {
		_, _ = host.Run(context.WithoutCancel(ctx), transport.Command{Script: "rm -rf " + script.Path(r.folder)})
	}
}

var statusLine = regexp.MustCompile(`(?m)^ *HTTP/[\d.]+ (\d{3})(.*)$`)

const notModified = 304

// send fails only if the host could not try. The caller discards a kept response, even with an error.
func (c Client) send(ctx context.Context, host *module.Host, r request) (response, error) {
	settings := c.configuration(r) + fmt.Sprintf("parent=%s keep=%t content=%s most=%d upload=%s has_body=%t head=%t decompress=%t netrc=%t source=\n",
		script.Path(r.parent), r.keep, r.content, hostfile.MostContent+1, script.Path(r.bodyFile), r.hasBody(), r.method == http.MethodHead, c.Decompress, c.UseNetrc && c.Username == "")
	if r.address.Scheme == "file" {
		settings += "source=" + script.Path(r.address.Path) + "\n"
	}
	var stdout strings.Builder
	ran, err := host.Run(ctx, transport.Command{Script: settings + answer.Writer + fetchScript.Text(), Stdin: r.body, Environment: []string{"LC_ALL=C"}, Stdout: &stdout})
	said := answer.Parse(stdout.String())
	got := response{folder: said.Text("folder"), content: said.Text("content")}
	if all := statusLine.FindAllStringSubmatchIndex(said.Text("headers"), -1); len(all) > 0 {
		last, text := all[len(all)-1], said.Text("headers")
		got.status, _ = strconv.Atoi(text[last[2]:last[3]])
		got.earlier, got.headers, got.reason = text[:last[0]], text[last[1]:], strings.TrimSpace(text[last[4]:last[5]])
	}
	if said.Has("failure") {
		got.failure = cmp.Or(said.Line("failure"), "no reason given")
		if r.address.RawQuery != "" {
			got.failure = strings.ReplaceAll(got.failure, "?"+r.address.RawQuery, "")
		}
	}
	if err == nil && len(got.content) > hostfile.MostContent {
		err = fmt.Errorf("the answer is larger than %d MiB", hostfile.MostContent>>20)
	}
	_, err = module.OutputOf("downloading "+shown(r.address), ran, err)
	return got, err
}

// failed returns nil for a download that is whole, or that a condition made needless.
func (r response) failed(asked request) error {
	switch {
	case r.status == notModified && len(asked.headers) > 0:
	case r.status >= 400 || r.status >= 300 && r.failure == "":
		return fmt.Errorf("downloading %s: HTTP Error %d: %s", shown(asked.address), r.status, r.reason)
	case r.failure != "":
		return fmt.Errorf("downloading %s: %s", shown(asked.address), r.failure)
	}
	return nil
}

// fetch is send for a download that must succeed.
func (c Client) fetch(ctx context.Context, host *module.Host, r request) (response, error) {
	got, err := c.send(ctx, host, r)
	if err == nil {
		err = got.failed(r)
	}
	return got, err
}
