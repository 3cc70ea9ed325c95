GO ?= go
GOLANGCI_LINT ?= golangci-lint
TSC ?= tsc
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# RACE=1 turns on the race detector, which needs a C compiler. Left alone, it
# would make every program that a test starts linger for a second.
export GORACE ?= atexit_sleep_ms=0
TEST = $(GO) test $(if $(filter-out 0,$(RACE)),-race) -timeout 60m

.PHONY: build demo test test-lab lab lab-packages lint clean

build:
	CGO_ENABLED=0 $(GO) build $(if $(VERSION),-ldflags "-X main.version=$(VERSION)") -o bin/ ./cmd/rdmarun ./cmd/rdmasim

demo: build
	bin/rdmasim demo

test:
	$(TEST) ./...

LAB_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build lab' .)))

# One package at a time, so that the guests have the processors to themselves.
test-lab:
	$(TEST) -tags lab -p 1 -count 1 $(LAB_PACKAGES)

lab: lab-packages build
	CGO_ENABLED=0 $(GO) build -o bin/ ./internal/lab/cmd/lab
	bin/lab $(LAB_FLAGS)

lab-packages:
	@.ci/packages guests

lint:
	$(GO) vet ./...
	$(GO) vet -tags lab ./...
	GOOS=darwin $(GO) vet -tags lab ./...
	$(GOLANGCI_LINT) run --timeout 20m
	$(TSC) --project report/page/js

clean:
	rm -rf bin
