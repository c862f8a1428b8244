# What the end-to-end tests run. A program links the simulated driver and the compilers only if it calls them.
.PHONY: programs
PROGRAM_SOURCES := $(wildcard tests/programs/*.c)
TEST_PROGRAMS := $(PROGRAM_SOURCES:%.c=$(BUILD)/%)
OTHER_PRELOAD = $(BUILD)/tests/programs/libcounter.so
JITLINK_LIBS = $(firstword $(wildcard $(CUDA_LIB)/libnvJitLink.so*))
TEST_PREREQUISITES += $(TEST_PROGRAMS) $(OTHER_PRELOAD)

programs: $(TEST_PROGRAMS) $(OTHER_PRELOAD) $(SIM_LIBRARIES)

# Tests check the line of each call, so no two calls may be merged.
$(call objects,tests/programs): OBJECT_FLAGS += -O0 -g -fexceptions

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) $< -o $@ -Wl,--as-needed,-rpath,'$$ORIGIN/../sim' $(SIM_LIBRARIES) \
	  $(JITLINK_LIBS) $(NVRTC_LIBS) -ldl

$(OTHER_PRELOAD): $(call objects,tests/programs/preloads)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@ -ldl
