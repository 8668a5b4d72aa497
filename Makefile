# `make example` and `make test` do their own set-up, in .venv.
PYTHON ?= python3
VENV ?= .venv

.PHONY: example test
example: $(VENV)/installed
	$(VENV)/bin/labelmerge convert --src cityscapes --dst wd2eval --root examples/data/cityscapes \
		--relabel remaps/examples/cityscapes_remap.json --out out/example

test: $(VENV)/installed
	$(VENV)/bin/python -m pytest

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable '.[test]'
	touch $@
