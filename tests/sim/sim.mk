# The simulated driver and CUPTI. tests/sim/README.md describes them.
.PHONY: sim
SIM = $(BUILD)/tests/sim
SIM_LIBRARIES = $(SIM)/libcuda.so.1 $(SIM)/libcupti.so.13
TEST_PREREQUISITES += $(SIM_LIBRARIES)

sim: $(SIM_LIBRARIES)

# They take the real parameters, and have no use for many.
$(call objects,tests/sim): OBJECT_FLAGS += -Wno-unused-parameter

SIM_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@ -Wl,-Bsymbolic,-z,nodelete,-soname,$(@F)

$(SIM)/libcuda.so.1: $(call objects,tests/sim/driver)
	@mkdir -p $(@D)
	@$(SIM_LINK)

$(SIM)/libcupti.so.13: $(call objects,tests/sim/cupti) $(SIM)/libcuda.so.1
	@$(SIM_LINK) -Wl,-rpath,'$$ORIGIN'

# NVRTC from a wheel finds its other half only on the library path, which the tests point at this folder.
NVRTC_BUILTINS := $(notdir $(wildcard $(CUDA_LIB)/libnvrtc-builtins.so.*))
TEST_PREREQUISITES += $(NVRTC_BUILTINS:%=$(SIM)/%)

$(SIM)/libnvrtc-builtins.so.%:
	@mkdir -p $(@D)
	@ln -sf "$(abspath $(CUDA_LIB))/$(@F)" $@
