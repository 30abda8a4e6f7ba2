# One setting for every target, so that dependencies are compiled once.
export CGO_ENABLED := 0

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/calico-gitops
TOOLS := $(CACHE)/tools
export PATH := $(TOOLS)/bin:$(PATH)
# Older versions of make look a command up in their own PATH, not in the exported one.
SHELL := /usr/bin/env bash

BIN := $(CURDIR)/bin/calico-gitops
WITH_BIN := CALICO_GITOPS_BIN="$(BIN)"

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The image that `install` and install.yaml name, once you publish one.
IMAGE ?=
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
TRIMPATH ?= true
# The end-to-end specs mostly wait, so several run at once, each on a control plane of its own.
E2E_PROCS ?= 4
GUEST_KERNEL ?= $(CACHE)/guest-kernel
RELEASE = go run ./hack/release -version "$(VERSION)" -image "$(IMAGE)" -out "$(DIST)" -platforms "$(PLATFORMS)" -trimpath=$(TRIMPATH)

.DEFAULT_GOAL := help
.PHONY: help build test test-unit test-race test-calico test-calico-guest test-gardener demo bench soak lint generate verify dist image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/calico-gitops
	@echo "Building $(BIN); the first build takes a few minutes."
	go build -ldflags "-X github.com/calico-gitops/calico-gitops/internal/lib/version.release=$(VERSION)" -o "$(BIN)" ./cmd/calico-gitops

test: build ## Run the tests, and fetch what they need
	hack/install-tools.sh "$(TOOLS)" actionlint ansible-inventory gitea helm kubectl kustomize promtool shellcheck
	go run ./hack/prepare-testbed
	$(WITH_BIN) go test -vet=off -timeout 30m $$(go list ./... | grep -v /test/e2e)
	$(WITH_BIN) go run github.com/onsi/ginkgo/v2/ginkgo -vet off -procs $(E2E_PROCS) ./test/e2e

# Much of its time is garbage collection, in the linker too.
test-unit: export GOGC ?= 400
test-unit: ## Run the tests that need no server
	go test -vet=off -short $$(go list ./... | grep -v /calico-gitops/test/)

test-race: export CGO_ENABLED := 1
test-race: ## Run the controller's suites and concurrent renders under the race detector (needs a C compiler)
	go build -race -o "$(BIN)-race" ./cmd/calico-gitops
	go test -race -vet=off ./render
	CGO_ENABLED=0 CALICO_GITOPS_BIN="$(BIN)-race" go test -vet=off -count 1 -p 1 -timeout 60m ./test/e2e ./test/faults

test-calico: build ## Run real Calico in network namespaces (Linux, root, CALICO_BIN_DIR; FOCUS and LABELS pick specs)
	@test -n "$(CALICO_BIN_DIR)" || { echo "Set CALICO_BIN_DIR to a directory that holds Calico's images; see docs/testing.md." >&2; exit 1; }
	$(WITH_BIN) go test ./test/calico -count 1 -v -timeout 6h -ginkgo.v -ginkgo.silence-skips -ginkgo.timeout 6h \
		-ginkgo.focus "$(FOCUS)" -ginkgo.label-filter "$(LABELS)"

test-calico-guest: ## Run the specs for IPIP and WireGuard on Debian's kernel, under QEMU (as test-calico, on Debian for x86-64)
	hack/fetch-guest-kernel.sh "$(GUEST_KERNEL)"
	CALICO_GUEST_KERNEL="$(GUEST_KERNEL)" $(MAKE) --no-print-directory test-calico LABELS='guest && $(or $(LABELS),!probed)'

test-gardener: build ## Run the extension against Gardener's own code (with CALICO_BIN_DIR, also on real nodes)
	hack/install-tools.sh "$(TOOLS)" helm
	$(WITH_BIN) go -C test/gardener test -vet=off -count 1 -timeout 1h -v . -ginkgo.v -ginkgo.focus "$(FOCUS)"

demo: build ## Walk through a sync on a local control plane (KEEP=1 leaves it running)
	$(WITH_BIN) go run ./test/demo $(if $(KEEP),--keep) $(ARGS)

bench: build ## Measure the controller on a local control plane
	$(WITH_BIN) go run ./test/bench $(ARGS)

soak: build ## Commit and drift for 20 minutes, and check that nothing leaks
	$(WITH_BIN) go run ./test/soak $(ARGS)

# The linter's cache holds absolute paths, so one shared with another checkout replays findings without their nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Run the linters
	REQUIRE_TOOLS=1 hack/install-tools.sh "$(TOOLS)" golangci-lint
	go vet ./...
	golangci-lint run ./...
	cd test/gardener && go vet ./... && golangci-lint run ./...

generate: ## Regenerate deep copies, the CRD and other generated files
	go -C hack/tools build -o "$(TOOLS)/bin/" sigs.k8s.io/controller-tools/cmd/controller-gen
	controller-gen object crd paths=./api/... output:crd:dir=config/crd
	controller-gen object paths=./internal/gardener/api
	go generate ./...

verify: ## Check that generated files and go.mod are current
	go mod tidy -diff
	go -C test/gardener mod tidy -diff
	@before=$$(git status --porcelain; git diff) && $(MAKE) --no-print-directory generate && \
		test "$$before" = "$$(git status --porcelain; git diff)" || \
		{ git status --short; echo "Generated files are not current; run make generate and commit the result." >&2; exit 1; }

dist: ## Build archives, install.yaml and checksums into dist/ (PLATFORMS, VERSION, IMAGE)
	$(RELEASE) dist

image: ## Build an OCI image archive into dist/, with no Docker engine (PLATFORMS, VERSION)
	$(RELEASE) image
