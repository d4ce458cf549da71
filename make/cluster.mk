.PHONY: cluster
cluster: ## Keep a test cluster up, for repeated runs of make e2e
	go build -o bin/cluster ./test/cluster/up
	bin/cluster
