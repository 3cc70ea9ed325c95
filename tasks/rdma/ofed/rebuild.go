package ofed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/localfile"
)

// builtNotice ends the log of a build that left a bundle.
const builtNotice = "rdmarun: built\n"

// rebuild is the making of one bundle for one kernel, shared by like hosts.
type rebuild struct {
	path     string
	failures []string
}

// rebuilt returns the driver's bundle with modules for the host's kernel. The
// first host to ask builds it, and the control machine keeps it for later runs.
func (t *ofedTask) rebuilt(ctx context.Context, result *module.Result) (bundle, error) {
	// A second failure shows that the fault is not that of one host.
	const mostFailures = 2
	cached, err := t.cachePath()
	if err != nil {
		return bundle{}, err
	}
	release, err := t.host.Memo.Lock(ctx, cached)
	if err != nil {
		return bundle{}, err
	}
	defer release()
	shared, _ := module.Once(t.host.Memo, cached, func() (*rebuild, error) { return &rebuild{}, nil })
	if _, err := os.Stat(cached); err == nil {
		shared.path = cached
	}
	if shared.path == "" && len(shared.failures) >= mostFailures {
		return bundle{}, fmt.Errorf("not built, since the build for kernel %s failed on matching hosts: %s", t.stack.kernel, shared.failures[0])
	}
	if shared.path == "" {
		shared.path, err = t.build(ctx, cached, result)
	}
	if _, ran := errors.AsType[jobError](err); ran {
		shared.failures = append(shared.failures, t.host.Name+": "+err.Error())
	}
	if err != nil {
		return bundle{}, err
	}
	return localfile.Inspect(t.host, shared.path, readBundle)
}

func (t *ofedTask) cachePath() (string, error) {
	source, err := t.host.Source(t.driver.path)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("add_kernel_support has nowhere to keep its result: %w", err)
	}
	s := t.stack
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []any{source.SHA256(), s.id, s.release, s.arch, s.kernel, s.kernelBuild, t.ExtraArgs}))
	return filepath.Join(cache, "rdmarun", "ofed", fmt.Sprintf("%s-%x.tgz", t.driver.version, key[:16])), nil
}

// build returns the path of the bundle to install: cached, or the original if
// the installer finds that it supports the kernel after all.
func (t *ofedTask) build(ctx context.Context, cached string, result *module.Result) (string, error) {
	if err := os.MkdirAll(filepath.Dir(cached), 0o700); err != nil {
		return "", err
	}
	if !t.stack.canCompile() {
		if err := t.installBuildTools(ctx, result); err != nil {
			return "", err
		}
	}
	title := fmt.Sprintf("building %s for kernel %s", t.driver, t.stack.kernel)
	work, err := t.bundleJob(title, *t.driver, append([]string{"build"}, t.ExtraArgs...)...)
	if err != nil {
		return "", err
	}
	outcome, err := t.run(ctx, work, explainBuild, result)
	switch {
	case err != nil:
		return "", err
	case !strings.HasSuffix(outcome.Log, builtNotice):
		return t.driver.path, nil
	}
	if err := cmp.Or(t.host.Fetch(ctx, outcome.Out+"/built.tgz", cached), t.workspace.Discard(ctx, outcome)); err != nil {
		return "", err
	}
	return cached, nil
}

func explainBuild(status int) string {
	if status == 1 {
		return "the build failed; the kernel may be newer than this release supports"
	}
	return explainInstaller(status)
}
