.PHONY: test-cryostat bench-presets
test-cryostat: ## Run the Cryostat preset's tests on the real agent (CRYOSTAT_AGENT_JAR=FILE)
	@test -f '$(CRYOSTAT_AGENT_JAR)' || { echo "Set CRYOSTAT_AGENT_JAR to the path of the agent's shaded JAR." >&2; exit 1; }
	CRYOSTAT_AGENT_JAR='$(abspath $(CRYOSTAT_AGENT_JAR))' go test -count 1 -timeout 30m -v -run TestCryostat ./test/presets

bench-presets: ## Measure the memory that each preset's agent adds; Cryostat's too with CRYOSTAT_AGENT_JAR
	go test -C test/presets -tags bench -timeout 30m -run '^$$' -bench BenchmarkHeadroom -benchtime 1x
