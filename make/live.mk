.PHONY: bench-live
bench-live: payload ## Time annotation to loaded agent on a real cluster, beside kubectl cp and exec
	go test -C test/e2e -tags e2e -timeout 90m -v -run '^$$' -bench BenchmarkLiveAttach -benchtime 1x
