.PHONY: payload
payload: ## Build the in-container helpers that the CLI and the attacher embed
	@for arch in amd64 arm64; do \
		CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -buildvcs=false -ldflags='-s -w' \
			-o internal/payload/bin/remora-helper-$$arch ./cmd/remora-helper || exit; \
	done

.PHONY: launcher
generate: launcher
launcher: ## Rebuild internal/launcher/launcher.jar from its Java source
	go run ./internal/launcher/gen "$$($(TOOL) jdk 17)" internal/launcher/java internal/launcher/launcher.jar
