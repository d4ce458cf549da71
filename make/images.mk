PLATFORMS ?= linux/$(shell go env GOHOSTARCH)

# With these flags the digest depends on the source and the Go release, not on the checkout.
IMAGE_GOFLAGS ?= -trimpath -buildvcs=false
PACK_IMAGE = go run ./hack/images -image '$(IMAGE)' -platforms '$(PLATFORMS)' -binaries bin/linux

.PHONY: images push image-binaries

images: image-binaries ## Write the image to dist/remora-image.tar, without Docker (PLATFORMS=linux/amd64,linux/arm64)
	mkdir -p dist
	$(PACK_IMAGE) -output dist/remora-image.tar

push: image-binaries ## Push the image to IMAGE, without Docker
	$(PACK_IMAGE)

image-binaries: payload
	@for platform in $$(tr , ' ' <<<'$(PLATFORMS)'); do \
		case $$platform in linux/amd64 | linux/arm64) ;; \
		*) echo "PLATFORMS has $$platform: Remora runs on linux/amd64 and linux/arm64" >&2; exit 1 ;; esac; \
		echo "Building for $$platform"; \
		GOOS=linux GOARCH=$${platform#*/} go build $(IMAGE_GOFLAGS) -ldflags '$(LDFLAGS)' -o bin/$$platform/ ./cmd/remora ./cmd/remora-attacher; \
		cp internal/attacher/payload/bin/remora-helper-$${platform#*/} bin/$$platform/remora-helper; \
	done
