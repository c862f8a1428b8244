# The stack and host hooks without the rest of the preload, and the programs that test_*.py here run on them.
HOST_PROBE = $(BUILD)/lib/libcuwhy-probe.so
HOST_HOOKS = $(addprefix preload/,base/time.c base/window.c loader/binaries.c loader/driver_code.c recorder/clock_reads.c \
  recorder/collectives.c recorder/ranges.c objects/handle_map.c hooks/clock.c hooks/nccl.c hooks/nvtx.c hooks/unload.c hooks/wait.c) \
  $(addprefix $(ARCH_FOLDER)/,processor.c wait_syscall.S)
HOST_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/host/programs/*.c))
HOST_PLUGINS = $(BUILD)/tests/host/plugin-64.so $(BUILD)/tests/host/plugin-96.so

.PHONY: host-tests
host-tests: $(HOST_PROBE) $(HOST_PROGRAMS) $(HOST_PLUGINS)
TEST_PREREQUISITES += host-tests

$(HOST_PROBE): $(call objects,preload/stack) $(patsubst %,$(BUILD)/obj/%.o,$(HOST_HOOKS) $(wildcard tests/host/probe*.c)) \
    | $(BUNDLED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@ -Wl,-Bsymbolic,-soname,$(@F) -ldl

$(HOST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(HOST_PROBE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -rdynamic -Wl,-rpath,'$$ORIGIN/../../../lib' -ldl -lm

# These test one part of the sampler each.
sampler_parts = $(patsubst %,$(BUILD)/obj/preload/sampler/%.c.o,$(1))
$(BUILD)/tests/host/programs/readings: $(call sampler_parts,account timeline)
$(BUILD)/tests/host/programs/frame_rules: $(BUILD)/obj/preload/stack/frame_rule.c.o

$(BUILD)/tests/host/programs/addresses: $(BUILD)/obj/preload/objects/address.c.o

$(BUILD)/tests/host/programs/imports: $(BUILD)/obj/preload/loader/binaries.c.o
$(BUILD)/tests/host/programs/imports: private override LDFLAGS += -Wl,-z,relro,-z,now

$(BUILD)/tests/host/programs/beats: $(BUILD)/obj/preload/recorder/beat.c.o
$(BUILD)/tests/host/programs/usual_steps: $(BUILD)/obj/preload/recorder/usual.c.o

$(BUILD)/tests/host/plugin-%.so: tests/host/plugin.c
	@mkdir -p $(@D)
	$(CC) -O2 -fPIC -shared -Wl,--build-id -DFRAME_BYTES=$* $< -o $@
