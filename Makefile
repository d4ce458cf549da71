VERSION ?= 0.1.0
IMAGE ?= remora.dev/remora:$(VERSION)

# Static binaries run in any image, the user's included.
export CGO_ENABLED := 0

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

LDFLAGS := -s -w -X remora.dev/remora/internal/version.Version=$(VERSION)

# "$$($(TOOL) helm)" in a recipe is the path of a pinned tool, installed on first use.
TOOL := $(CURDIR)/hack/tool.sh

RUN ?= .
PKG ?= ./...
BENCH ?= .

.PHONY: help payload build generate lint test race e2e demo bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-zA-Z0-9_-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: payload ## Build remora and the attacher into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/remora ./cmd/remora-attacher

generate: ## Rewrite every generated file

# golangci-lint finds a cached result by content alone, and then reads the files at the paths stored in it.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache$(CURDIR)
lint: payload ## Run go vet and golangci-lint, on the end-to-end tests too
	go vet -tags e2e,bench ./...
	"$$($(TOOL) golangci-lint)" run

# Go's result cache does not see what the programs that a test starts are made of: the operator, charts and scripts.
test: payload ## Run the tests that need no cluster (PKG=./internal/agent/plan RUN=PATTERN)
	go test -count 1 -timeout 30m -run '$(value RUN)' $(PKG)

# A package has concurrency if its source starts a goroutine, or imports a package that guards state from one.
CONCURRENT = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude='*_test.go' '^\s+go |"(sync|golang.org/x/sync)["/]' ./api ./cmd ./internal)))

# Only the tests and the operator that they start need cgo. The controllers' tests are in test/integration.
race: payload ## Run the packages that have concurrency, and the operator, under the race detector
	CGO_ENABLED=1 go test -race -exec 'env CGO_ENABLED=0' -count 1 -timeout 30m -run '$(value RUN)' $(CONCURRENT) ./test/integration

e2e: payload ## Run the end-to-end tests on a real cluster (RUN=PATTERN SKIP=PATTERN)
	@# One package at a time, because only then does go test print as it goes.
	@status=0; for dir in $$(find test/e2e -name '*_test.go' -exec dirname {} \; | sort -u); do \
		go test -C "$$dir" -tags e2e -count 1 -timeout 90m -v -run '$(value RUN)' -skip '$(value SKIP)' || status=1; \
	done; exit $$status

demo: payload ## Start a cluster and put an agent into a running app (KEEP=1 stays up)
	go build -o bin/demo ./test/demo
	bin/demo $(if $(filter-out 0 false,$(KEEP)),-keep)

bench: payload ## Run every benchmark, or those that need no cluster and match BENCH=PATTERN
	go test -C test/bench -tags bench -timeout 90m -run '^$$' -bench '$(value BENCH)' -benchtime 1x
	$(if $(filter .,$(value BENCH)),$(MAKE) bench-live bench-presets)

include $(sort $(wildcard make/*.mk))
