.PHONY: generate-api generate-docs
generate: generate-api generate-docs

generate-api: ## Rewrite the deep copies, the CRDs and the charts' values schemas
	"$$($(TOOL) controller-gen)" object crd paths=./api/... output:crd:dir=config/crd
	go run ./hack/generate schemas
	cp config/crd/remora*.yaml helm-charts/remora/files/crds/

generate-docs: generate-api ## Rewrite the API reference and the list of reasons
	go run ./hack/generate docs
