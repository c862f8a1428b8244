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
