# Binaries go to PREFIX/bin, else GOBIN, else GOPATH/bin.
BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin))
DIST_DIR ?= dist
DIST_GOFLAGS ?= -trimpath -buildvcs=false

# kubectl finds a plugin, and its completion, by these names beside the binary in directory $(1).
define add-plugin
ln -sf remora $(1)/kubectl-remora; \
printf '#!/bin/sh\nexec kubectl-remora __complete "$$@"\n' >$(1)/kubectl_complete-remora; \
chmod 755 $(1)/kubectl_complete-remora
endef

.PHONY: install dist

install: payload ## Install remora and the kubectl plugin (PREFIX=/usr/local, or GOBIN=)
	mkdir -p '$(DESTDIR)$(BINDIR)'
	go build -buildvcs=false -ldflags '$(LDFLAGS)' -o '$(DESTDIR)$(BINDIR)/remora' ./cmd/remora
	@$(call add-plugin,'$(DESTDIR)$(BINDIR)')

dist: payload ## Write release archives and install.yaml to dist/ (PLATFORMS=linux/amd64,darwin/arm64)
	mkdir -p '$(DIST_DIR)'
	@stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; archives=(); \
	for platform in $$(tr , ' ' <<<'$(PLATFORMS)'); do \
		case $$platform in linux/?* | darwin/?*) ;; \
		*) echo "PLATFORMS has $$platform: give linux/ARCH or darwin/ARCH" >&2; exit 1 ;; esac; \
		name=remora_$(VERSION)_$${platform/\//_}; \
		echo "Building $$name"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build $(DIST_GOFLAGS) -ldflags '$(LDFLAGS)' -o "$$stage/$$name/remora" ./cmd/remora; \
		$(call add-plugin,"$$stage/$$name"); \
		cp LICENSE "$$stage/$$name/"; \
		tar -C "$$stage" -czf '$(DIST_DIR)'/"$$name.tar.gz" "$$name"; \
		archives+=("$$name.tar.gz"); \
	done; \
	sed 's|remora\.dev/remora:.*|$(IMAGE)|' install.yaml >'$(DIST_DIR)/install.yaml'; \
	cd '$(DIST_DIR)'; \
	$$(command -v sha256sum || echo shasum -a 256) "$${archives[@]}" install.yaml >checksums.txt
