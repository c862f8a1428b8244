BUILD ?= build
CUDA_INCLUDE ?= /usr/local/cuda/include
CFLAGS ?= -O2 -g
override CFLAGS += -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -fPIC -fvisibility=hidden -pthread \
  -I. -Iinclude -isystem $(CUDA_INCLUDE) -MMD -MP

objects = $(patsubst %,$(BUILD)/obj/%.o,$(shell find $(1) -name '*.c' -o -name '*.S'))

all: $(BUILD)/bin/cuwhy $(BUILD)/lib/libcuwhy.so

$(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(BUILD)/bin/cuwhy: $(call objects,analyzer store)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ -o $@ -l:libsqlite3.a -l:libjansson.a -ldw -lelf -l:libstdc++.a -lm

$(BUILD)/lib/libcuwhy.so: $(call objects,preload store)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared $^ -o $@ -Wl,--exclude-libs,ALL,-z,defs -l:libsqlite3.a -l:libstdc++.a -lm

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
