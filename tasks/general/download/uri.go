package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type uriArgs struct {
	URL           string `arg:"url,required" doc:"An http or https URL."`
	Method        string `arg:"method" default:"GET" doc:"The request's method."`
	Body          any    `arg:"body" doc:"What to send: text, or with body_format a list or mapping."`
	Format        string `arg:"body_format" default:"raw" choices:"raw,json,form-urlencoded" doc:"How to write body. The last two also set Content-Type."`
	Src           string `arg:"src" doc:"A file to send in place of body, looked for in files/ too."`
	RemoteSrc     bool   `arg:"remote_src" doc:"src is on the host."`
	Statuses      []int  `arg:"status_code" default:"200" doc:"The statuses that count as success. -1 stands for no answer."`
	ReturnContent bool   `arg:"return_content" doc:"Return the answer, of at most 64 MiB, as content."`
	Dest          string `arg:"dest,expand" doc:"A file or folder on the host for the answer."`
	Redirects     string `arg:"follow_redirects" default:"safe" choices:"safe,all,none,urllib2,yes,no" doc:"safe follows them only for GET and HEAD, and urllib2 also for a POST that may become a GET."`
	Force         bool   `arg:"force" doc:"Ask for an answer that is not from a cache, even if dest is as new."`
	Authority     string `arg:"ca_path,expand" doc:"A PEM file on the host, of the authorities to verify the server by."`
	Creates       string `arg:"creates,expand" doc:"If this path exists, nothing is asked."`
	Removes       string `arg:"removes,expand" doc:"Unless this path exists, nothing is asked."`
	Username      string `arg:"url_username" aliases:"user" doc:"The user for the server."`
	Timeout       int    `arg:"timeout,seconds" default:"30" min:"1" doc:"Seconds that the server may stay silent."`
	HTTPOptions
	hostfile.Attributes
}

func (a uriArgs) client() Client {
	return Client{Username: a.Username, Timeout: a.Timeout, HTTPOptions: a.HTTPOptions}
}

var methodName = regexp.MustCompile(`^[A-Za-z]+$`)

func (a uriArgs) Validate() error {
	switch address, err := parseURL(a.URL); {
	case err != nil || !strings.HasPrefix(address.Scheme, "http"):
		return errors.New("url needs to start with http:// or https://")
	case !methodName.MatchString(a.Method):
		return fmt.Errorf("%q is not a method", a.Method)
	case a.Body != nil && a.Src != "":
		return errors.New("give body or src, not both")
	case strings.ContainsAny(a.Authority, "\r\n"):
		return errors.New("ca_path holds a line break")
	}
	_, err := a.encodedBody()
	return errors.Join(err, a.client().check(), a.RefusePreserve())
}

func (a uriArgs) Inputs() []module.Input {
	if a.RemoteSrc {
		return nil
	}
	return []module.Input{{Argument: "src", Path: a.Src, Folder: "files"}}
}

func uriModule() *module.Module {
	return module.New(module.Info{
		Name:    "uri",
		Summary: "Make the host send an HTTP request.",
		Details: "The host needs curl or GNU wget, on whose command line no URL, header, body or credential appears. " +
			"It returns status, msg, url, redirected, elapsed, cookies, each header in lower case with _ for -, and json if the answer is that. " +
			"Only a dest that differs is a change. Check mode skips it.",
		Example: `- uri:
    url: https://inventory.example.org/api/nodes/{{ inventory_hostname }}
    headers:
      Authorization: Bearer {{ token }}
  register: node`,
		Unsupported: hostfile.Unsupported("ciphers", "unix_socket", "unredirected_headers", "use_gssapi"),
	}, planURI)
}

func planURI(ctx context.Context, host *module.Host, args uriArgs) (plan module.Plan, err error) {
	var dest hostfile.Entry
	if paths := slices.DeleteFunc([]string{args.Dest, args.Creates, args.Removes}, func(path string) bool { return path == "" }); len(paths) > 0 {
		view, err := hostfile.Survey{Paths: paths}.Run(ctx, host)
		switch {
		case err != nil:
			return plan, err
		case args.Creates != "" && view.At(args.Creates).Followed().Exists():
			script.SetStreams(&plan.Result, "skipped, since '"+args.Creates+"' exists", "")
			return plan, nil
		case args.Removes != "" && !view.At(args.Removes).Followed().Exists():
			script.SetStreams(&plan.Result, "skipped, since '"+args.Removes+"' does not exist", "")
			return plan, nil
		case args.Dest != "":
			dest = view.At(args.Dest).Followed()
		}
	}
	return module.Plan{Unpredictable: true, Apply: func(ctx context.Context, result *module.Result) error {
		result.Changed = false
		return args.ask(ctx, host, dest, result)
	}}, nil
}

func (a uriArgs) encodedBody() ([]byte, error) {
	text, isText := a.Body.(string)
	switch {
	case a.Body == nil:
		return nil, nil
	case isText:
		return []byte(text), nil
	case a.Format == "json":
		return []byte(builtin.JSON(a.Body)), nil
	case a.Format == "form-urlencoded":
		return encodeForm(a.Body)
	}
	return nil, fmt.Errorf("body is %s, which needs body_format: json or form-urlencoded", value.Kind(a.Body))
}

func encodeForm(body any) ([]byte, error) {
	pairs, isList := body.([]any)
	dict, isDict := body.(*value.Dict)
	for name, v := range dict.All() {
		pairs = append(pairs, []any{name, v})
	}
	wrong := errors.New("a form's body must be a mapping, or a list of pairs")
	if !isList && !isDict {
		return nil, wrong
	}
	var fields []string
	for _, item := range pairs {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return nil, wrong
		}
		values, several := pair[1].([]any)
		if !several {
			values = pair[1:]
		}
		for _, v := range values {
			if v != nil {
				fields = append(fields, url.QueryEscape(value.Text(pair[0]))+"="+url.QueryEscape(value.Text(v)))
			}
		}
	}
	return []byte(strings.Join(fields, "&")), nil
}

func (a uriArgs) request(ctx context.Context, host *module.Host, dest hostfile.Entry) (r request, err error) {
	r = request{method: strings.ToUpper(a.Method), authority: a.Authority, headers: []string{"Connection: close"}, content: "json", keep: a.Dest != ""}
	r.address, _ = parseURL(a.URL)
	r.stay = a.Redirects == "none" || a.Redirects == "no" || !r.onlyReads()
	if a.ReturnContent {
		r.content = "always"
	}
	kind := map[string]string{"json": "application/json", "form-urlencoded": "application/x-www-form-urlencoded"}[a.Format]
	if kind != "" && !slices.ContainsFunc(a.Headers.Names(), func(name string) bool { return strings.EqualFold(name, "Content-Type") }) {
		r.headers = append(r.headers, "Content-Type: "+kind)
	}
	if a.Force {
		r.headers = append(r.headers, "Cache-Control: no-cache")
	} else if dest.Kind == hostfile.Regular {
		r.headers = append(r.headers, "If-Modified-Since: "+dest.Modified.UTC().Format(http.TimeFormat))
	}
	switch {
	case a.Src == "":
		r.body, err = a.encodedBody()
	case a.RemoteSrc:
		r.bodyFile = a.Src
		err = host.Expand(ctx, &r.bodyFile)
	default:
		var found []string
		if found, err = host.Files.Find(a.Inputs()[0]); err == nil {
			r.body, err = source.ReadFile(found[0], source.LargestData)
		}
	}
	return r, err
}

func (a uriArgs) ask(ctx context.Context, host *module.Host, dest hostfile.Entry, result *module.Result) error {
	r, err := a.request(ctx, host, dest)
	if err != nil {
		return err
	}
	start := time.Now()
	got, err := a.exchange(ctx, host, r)
	defer got.discard(ctx, host)
	if err != nil {
		return err
	}
	message := got.describe(r, result)
	result.Set("elapsed", int64(time.Since(start).Seconds()))
	status := cmp.Or(got.status, -1)
	// wget fails for a status, and either program for an answer that broke off.
	if got.failure != "" && got.status < 300 {
		status, message = -1, "Request failed: "+got.failure
	}
	result.Set("status", status)
	result.Set("msg", message)
	switch {
	case !slices.Contains(a.Statuses, status):
		return fmt.Errorf("Status code was %d and not %s: %s", status, strings.ReplaceAll(fmt.Sprint(a.Statuses), " ", ", "), message) //nolint:staticcheck // playbooks match Ansible's words
	case a.Dest == "" || status == -1:
		return nil
	}
	t := transfer{getURLArgs: getURLArgs{Dest: a.Dest, Attributes: a.Attributes}, host: host, address: r.address, intoFolder: dest.Kind == hostfile.Directory, decodesName: true}
	result.Set("path", t.fileFor(got))
	if status == notModified {
		return nil
	}
	apply, err := t.compare(ctx, got, result)
	if err == nil && apply != nil {
		err = apply(ctx)
		result.Changed = err == nil
	}
	return err
}
