# docs/development.md describes the targets and variables.
BUILD ?= build
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
.PHONY: all clean

include mk/compile.mk
include mk/product.mk
-include tests/sim/sim.mk tests/programs/programs.mk samples/samples.mk bench/bench.mk tests/gpu/gpu.mk
include mk/test.mk
include mk/lint.mk

all: $(PRODUCT)

clean:
	rm -rf $(BUILD) dist

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
