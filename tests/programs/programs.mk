# What the end-to-end tests run. A program links the simulated driver and the compilers only if it calls them.
.PHONY: programs
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
TEST_LIBRARIES := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/programs/libraries/*.c))
TEST_PREREQUISITES += $(TEST_PROGRAMS) $(TEST_LIBRARIES)

programs: $(TEST_PROGRAMS) $(TEST_LIBRARIES)

# Tests check the line of each call, so no two calls may be merged.
$(call objects,tests/programs): OBJECT_FLAGS += -O0 -g -fexceptions

PROGRAM_LINK = $(CC) $(CFLAGS) $(LDFLAGS) $< -o $@ -Wl,--as-needed,-rpath,'$$ORIGIN/../sim' $(SIM_LIBRARIES) \
  $(firstword $(wildcard $(CUDA_LIB)/libnvJitLink.so*)) $(NVRTC_LIBS) -ldl

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	@$(PROGRAM_LINK)

$(TEST_LIBRARIES): $(BUILD)/%.so: $(BUILD)/obj/%.c.o | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	@$(PROGRAM_LINK) -shared
