.PHONY: screenshot

screenshot: ## Retake docs/trace.png from a real attach (needs chromium and conda-forge)
	REMORA_TEST_SCREENSHOT=$(CURDIR)/docs/trace.png $(MAKE) e2e RUN=TestTracingAttach
