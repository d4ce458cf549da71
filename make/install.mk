LDFLAGS += -X remora.dev/remora/internal/agent/images.defaultRemora=$(IMAGE)

# Where the bundle's image will be pushed. Empty puts the bundle inside the catalog.
BUNDLE_IMAGE ?= $(patsubst %:$(VERSION),%,$(IMAGE))-bundle:$(VERSION)
BUNDLE_DIR ?= bundle
CATALOG_DIR ?= dist/catalog

.PHONY: generate-install bundle bundle-validate catalog
generate: bundle

generate-install: generate-api ## Rewrite config/ and install.yaml from the chart (IMAGE=)
	go run ./hack/install -image '$(IMAGE)' manifests

bundle: generate-install ## Rewrite the OLM bundle in bundle/ (IMAGE= VERSION=)
	go run ./hack/install -version '$(VERSION)' bundle

bundle-validate: ## Run the OperatorHub and good-practices validators on the bundle
	"$$($(TOOL) operator-sdk)" bundle validate '$(abspath $(BUNDLE_DIR))' --select-optional suite=operatorframework

catalog: ## Write a file-based catalog of the bundle, and its Dockerfile, to dist/ (BUNDLE_IMAGE=)
	mkdir -p '$(CATALOG_DIR)/remora'
	rm -f '$(CATALOG_DIR).Dockerfile'
	opm=$$($(TOOL) opm); { \
		"$$opm" init remora --default-channel candidate --icon config/manifests/bases/icon.svg --output yaml; \
		sed 's/VERSION/$(VERSION)/' config/manifests/bases/channel.yaml; \
		"$$opm" render '$(abspath $(BUNDLE_DIR))' --output yaml $(if $(BUNDLE_IMAGE),--alpha-image-ref-template '$(BUNDLE_IMAGE)'); \
	} >'$(CATALOG_DIR)/remora/catalog.yaml'; \
	"$$opm" validate '$(CATALOG_DIR)'; \
	"$$opm" generate dockerfile '$(CATALOG_DIR)'
