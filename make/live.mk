.PHONY: bench-live
bench-live: payload ## Time a pod's start and an attach on a real cluster (BENCH=PATTERN)
	go test -C test/e2e -tags e2e -timeout 90m -v -run '^$$' -bench '$(value BENCH)' -benchtime 1x
