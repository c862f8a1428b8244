# `make lint` checks everything; `make tidy/FILE.c` checks one file.
.PHONY: check-format check-python tidy

CODE = $(shell find analyzer bench include mk preload samples store tests -name '*.[ch]' -o -name '*.cu' \
  -o -name '*.cpp' 2>/dev/null)

check-format:
	@clang-format --dry-run --Werror $(CODE)

check-python:
	.deps/venv/bin/python -m ruff check
	.deps/venv/bin/python -m ruff format --check
	.deps/venv/bin/python -m mypy

tidy: $(addprefix tidy/,$(filter %.c,$(CODE)))

# The path search is bounded, so that the whole tree takes minutes.
tidy/%: %
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics \
	  -Xclang -analyzer-config -Xclang max-nodes=20000
