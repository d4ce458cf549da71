.PHONY: payload
payload: ## Build the in-container helpers that the CLI and the attacher embed
	@for arch in amd64 arm64; do \
		CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -buildvcs=false -ldflags='-s -w' \
			-o internal/payload/bin/remora-helper-$$arch ./cmd/remora-helper || exit; \
	done
