GO ?= go
GOLANGCI_LINT ?= golangci-lint
TSC ?= tsc
SHELLCHECK ?= shellcheck
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# RACE=1 turns on the race detector, which needs a C compiler. Left alone, it
# would make every program that a test starts linger for a second.
export GORACE ?= atexit_sleep_ms=0
RACING = $(filter-out 0,$(RACE))
TEST = $(if $(RACING),CGO_ENABLED=1) $(GO) test $(if $(RACING),-race) -timeout 60m

PREFIX ?= /usr/local
INSTALLED = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

.PHONY: build install uninstall dist generate demo test test-lab lab lab-packages bench verdicts lint clean

build:
	CGO_ENABLED=0 $(GO) build $(if $(VERSION),-ldflags "-X main.version=$(VERSION)") -o bin/ ./cmd/rdmarun ./cmd/rdmasim
	GO="$(GO)" internal/dev/dist/notices.sh bin/rdmarun >bin/NOTICES

# sudo hides Go, so there this takes what make build left.
install: $(if $(shell command -v $(GO)),build)
	install -d "$(INSTALLED)/bin"
	install -m 755 bin/rdmarun "$(INSTALLED)/bin"
	internal/dev/dist/share.sh bin/rdmarun "$(INSTALLED)"

uninstall:
	cd "$(INSTALLED)" && rm -rf bin/rdmarun share/doc/rdmarun share/man/man1/rdmarun.1 \
		share/bash-completion/completions/rdmarun share/zsh/site-functions/_rdmarun share/fish/vendor_completions.d/rdmarun.fish

dist: build
	GO="$(GO)" VERSION="$(VERSION)" internal/dev/dist/dist.sh

demo: build
	bin/rdmasim demo

# Many tests wait for a deadline or for simulated traffic, so more run at once than there
# are processors, and the long ones first. The race detector leaves room for fewer.
# Without cgo, the tests share compiled packages with make build.
test:
	$(if $(RACING),$(TEST) -parallel 4,CGO_ENABLED=0 $(TEST) -p 5 -parallel 8) ./cmd/... ./tasks/... ./transport/... ./playbooks/... ./...

# Rewrites the files that tests derive from the code.
generate:
	$(GO) test ./tasks -run Reference -update
	$(GO) test ./internal/finding -run Manual -update
	$(GO) test ./cmd/rdmarun ./report/export -run Reference -update
	$(GO) test ./report/runs ./playbooks/load -run Schema -update-schema

LAB_FILES = $(shell grep -rl --include='*_test.go' '^//go:build lab' .)
LAB_TESTS = $(shell grep -oh '^func Test[A-Za-z0-9_]*' $(LAB_FILES) | cut -c6- | paste -sd'|' -)

# One package at a time, so that the guests have the processors to themselves.
test-lab:
	@$(TEST) -tags lab -p 1 -parallel 3 -count 1 -run '^($(LAB_TESTS))$$' $(sort $(dir $(LAB_FILES)))

lab: lab-packages build
	CGO_ENABLED=0 $(GO) build -o bin/ ./internal/dev/lab/cmd/lab
	bin/lab $(LAB_FLAGS)

lab-packages:
	@.ci/packages guests

bench: build
	@.ci/packages bench
	CGO_ENABLED=0 $(GO) build -o bin/ ./internal/dev/bench/...
	ansible=$$(.ci/ansible) && mitogen=$$(.ci/mitogen) && bin/bench -ansible "$$ansible" -mitogen "$$mitogen" -released "$$(.ci/released)" $(BENCH_FLAGS)

verdicts:
	CGO_ENABLED=0 $(GO) build -o bin/ ./internal/dev/verdicts
	bin/verdicts $(VERDICTS_FLAGS)

SOURCES = $(shell find . -type f ! -path './.git/*' ! -path './bin/*' ! -path './dist/*' ! -name '*.go')
SHELL_PROGRAMS = $(shell awk 'FNR == 1 && /^.!\/.*[\/ ](ba)?sh( |$$)/ { print FILENAME } { nextfile }' $(SOURCES))
SHELL_PARTS = $(filter-out $(SHELL_PROGRAMS),$(filter %.sh,$(SOURCES)))

# A .sh file without #! is a part that Go joins to others. So its variables are set
# (SC2154) and used (SC2034) elsewhere, and every host's sh has test's -ef and -nt (SC3013).
lint:
	$(SHELLCHECK) $(SHELL_PROGRAMS)
	$(SHELLCHECK) --shell=sh --exclude=SC2154,SC2034,SC3013 $(SHELL_PARTS)
	$(GO) vet ./...
	$(GO) vet -tags lab ./...
	GOOS=darwin $(GO) vet -tags lab ./...
	$(GOLANGCI_LINT) run --timeout 20m
	$(TSC) --project report/page/js

clean:
	rm -rf bin dist
