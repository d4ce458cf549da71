PAYLOAD_DIR ?= internal/attacher/payload/bin
PAYLOAD_ARCHS ?= amd64 arm64

.PHONY: payload
payload: ## Build the in-container helpers that the CLI and the attacher embed
	@for arch in $(PAYLOAD_ARCHS); do \
		GOOS=linux GOARCH=$$arch go build -buildvcs=false -ldflags='-s -w' \
			-o $(PAYLOAD_DIR)/remora-helper-$$arch ./cmd/remora-helper; \
	done

.PHONY: launcher
generate: launcher
launcher: ## Rebuild internal/incontainer/launcher/launcher.jar from its Java source
	go run ./internal/incontainer/launcher/gen "$$($(TOOL) jdk 17)" internal/incontainer/launcher/java internal/incontainer/launcher/launcher.jar
