# What the end-to-end tests run. A program links the simulated driver and NVRTC only if it calls them.
.PHONY: programs
PROGRAM_SOURCES := $(wildcard tests/programs/*.c)
TEST_PROGRAMS := $(PROGRAM_SOURCES:%.c=$(BUILD)/%)
TEST_PREREQUISITES += $(TEST_PROGRAMS)

programs: $(TEST_PROGRAMS) $(SIM_LIBRARIES)

# Tests check the line of each call, so no two calls may be merged.
$(call objects,tests/programs): OBJECT_FLAGS += -O0 -g

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) $< -o $@ -Wl,--as-needed,-rpath,'$$ORIGIN/../sim' $(SIM_LIBRARIES) $(NVRTC_LIBS) -ldl
