# `make lint` checks everything; `make tidy/FILE.c` checks one file.
.PHONY: lint check-format check-python tidy

CODE = $(shell find analyzer bench include preload samples store tests -name '*.[ch]' -o -name '*.cu' \
  -o -name '*.cpp' 2>/dev/null)

lint: check-format check-python tidy

check-format:
	@clang-format --dry-run --Werror $(CODE)

check-python:
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

tidy: $(addprefix tidy/,$(filter %.c,$(CODE)))

tidy/%: %
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
