# Unit tests, and `make test`. Other makefiles add what the end-to-end tests run to TEST_PREREQUISITES.
.PHONY: test test-programs unit-tests

ANALYZER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
PRELOAD_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/preload/test_*.c))

# A test takes from these archives only what it uses.
$(BUILD)/obj/analyzer.a: $(ANALYZER_OBJECTS) $(call objects,tests/unit/support)
$(BUILD)/obj/preload.a: $(PRELOAD_OBJECTS)

$(ANALYZER_TESTS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(BUILD)/obj/analyzer.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -lcmocka $(ANALYZER_LIBS)

# The C library comes first, so that a test's own dlsym or clock_gettime does not pull in a hook.
$(PRELOAD_TESTS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(BUILD)/obj/preload.a | $(UNWINDER)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $< -lc $(BUILD)/obj/preload.a -o $@ -lcmocka $(ANALYZER_LIBS)

unit-tests: $(ANALYZER_TESTS) $(PRELOAD_TESTS)
test-programs: $(PRODUCT) unit-tests $(TEST_PREREQUISITES)

test: test-programs
	CUWHY_BUILD=$(BUILD) $(PYTHON) -m pytest $(PYTEST_FLAGS)
