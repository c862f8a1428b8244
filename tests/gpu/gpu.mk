# The tests that need a GPU. GPU_TEST_FLAGS goes to pytest: -k chooses tests, and -m 'not soak' leaves out the longest.
.PHONY: gpu-test
gpu-test: all
	@$(PYTHON) -c 'import pytest' 2>/dev/null || scripts/get test
	+@$(AGAIN) run-gpu-tests

.PHONY: run-gpu-tests
run-gpu-tests:
	CUWHY_BUILD=$(BUILD) $(PYTHON) -m pytest tests/gpu $(GPU_TEST_FLAGS)
