# `make samples` builds the C++ samples into $(BUILD)/samples. It needs nvcc.
NVCC ?= nvcc
SAMPLE_ARCH ?= native
# Otherwise the compiler merges a sample's slow and fixed branches, and with them their line numbers.
SAMPLE_FLAGS = -O2 -g -arch=$(SAMPLE_ARCH) -Xcompiler -fno-crossjumping,-fno-tree-tail-merge

.PHONY: samples
# cuDNN is no part of the toolkit, so its samples are built only when named.
samples: $(patsubst %.cu,$(BUILD)/%,$(filter-out samples/cudnn_%,$(wildcard samples/*.cu)))

$(BUILD)/samples/%: samples/%.cu $(wildcard samples/*.h) samples/cases.tsv
	@mkdir -p $(@D)
	$(NVCC) $(SAMPLE_FLAGS) $< -o $@ $$(awk -F '\t' '$$1 == "$(<F)" && $$4 != "-" { print $$4 }' samples/cases.tsv)
