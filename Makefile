PYTHON ?= python3
# npm, and the kernels that Jupyter starts, find their programs on PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PYTEST := .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
ON_A_CARD = $(PYTHON) -m pytest --backend cuda -rs
NPM := .venv/bin/npm --prefix js

INSTALLED := .venv/installed
BUNDLE := gpuwidget/notebook/static/panel.js
SITE := docs/_build
# Always afresh, since Sphinx does not repeat the warnings of a page that has not changed.
SPHINX := .venv/bin/sphinx-build --quiet --fresh-env --fail-on-warning
MARKDOWN := docs/_markdown

# What `make test` runs, quickest first. Each is a target of its own.
CHECKS := lint-python lint-imports lint-js types-python types-js
CHECKS += test-js docs test-reference test-python test-stand-in test-notebooks test-browser

# The folders of tests/ that have a part of `make test-gpu` each, such as test-gpu-ptx.
CARD_PARTS := ptx exercises programs

# Each has a target too, such as bench-builds.
BENCHMARKS := builds programs inspector debugger text panel

.PHONY: bench-engine $(BENCHMARKS:%=bench-%)
.PHONY: setup lab test test-release test-slow test-pytorch test-numba test-versions test-gpu bench
.PHONY: test-clang test-random test-stand-in-fully
.PHONY: test-gpu-device $(CARD_PARTS:%=test-gpu-%) test-gpu-speed
.PHONY: $(CHECKS) browser calls format markdown messages outputs reference screenshots lock

setup: $(BUNDLE)

# Containers often have no other user than root.
lab: setup
	.venv/bin/jupyter lab --allow-root notebooks/00-tour.ipynb $(LAB_FLAGS)

test: $(CHECKS)

# For `make --jobs`, those that keep to one core come first, and the longest first among them.
# One that still waited for the browser would lose its place.
test-release: browser
	$(MAKE) --assume-old browser test-versions test-slow test-pytorch test-numba test-clang \
		test-stand-in-fully test-random

RANDOM_KERNELS = tests/ptx/differential/test_against_host.py::test_ten_thousand
test-slow: browser
	.venv/bin/pytest -m release --deselect $(RANDOM_KERNELS) $(PYTEST_FLAGS)

test-random: setup
	$(PYTEST) --dist load -m release $(RANDOM_KERNELS) $(PYTEST_FLAGS)

# The tests for a card that `make test` only samples. Some instructions need capability 9.0.
test-stand-in-fully: setup
	STAND_IN_CARDS=90,90 $(PYTEST) $(CARD_PARTS:%=tests/%) tests/kernels --backend stand-in \
		-m release $(PYTEST_FLAGS)

# They use the panel that `setup` built. Another build would rewrite it under a running test.
test-pytorch test-numba test-clang: setup
PANEL_IS_BUILT := SKIP_JUPYTER_BUILDER=1

# In an environment of its own, since PyTorch's CUDA builds pin NVIDIA's packages.
# Extensions need an nvcc of PyTorch's own release of CUDA, and no wheel has CUDA 12's.
PYTORCH_BUILDS := 2.9.1:cu12 2.14.1:programs
test-pytorch:
	set -e; for build in $(PYTORCH_BUILDS); do \
		$(PYTHON) -m venv --clear .venv-pytorch; \
		$(PANEL_IS_BUILT) .venv-pytorch/bin/pip install --quiet "torch==$${build%:*}" \
			--editable ".[lab,$${build#*:}]" expecttest hypothesis ninja pytest pytest-timeout; \
		PATH="$(CURDIR)/.venv-pytorch/bin:$$PATH" pytest --pytorch tests/pytorch \
			tests/gpu/test_pytorch.py --ignore tests/pytorch/test_extensions.py $(PYTEST_FLAGS); \
	done
	PATH="$(CURDIR)/.venv-pytorch/bin:$$PATH" pytest --pytorch tests/pytorch/test_extensions.py \
		$(PYTEST_FLAGS)
	.venv-pytorch/bin/python -m benchmarks.pytorch_step
	.venv-pytorch/bin/pip install --quiet "numba-cuda[cu13]==0.30.*"
	PATH="$(CURDIR)/.venv-pytorch/bin:$$PATH" pytest tests/pytorch/with_numba.py $(PYTEST_FLAGS)

# Numba pins llvmlite. Its own CUDA target is tried first, since numba-cuda hides it.
test-numba:
	$(PYTHON) -m venv --clear .venv-numba
	$(PANEL_IS_BUILT) .venv-numba/bin/pip install --quiet numba --editable . pytest pytest-timeout
	.venv-numba/bin/pytest tests/numba/without_numba_cuda.py $(PYTEST_FLAGS)
	.venv-numba/bin/pip install --quiet "numba-cuda[cu13]==0.30.*"
	PATH="$(CURDIR)/.venv-numba/bin:$$PATH" pytest --numba tests/numba $(PYTEST_FLAGS)

# With Clang, and none of NVIDIA's packages. Of the random kernels it takes 1,000.
CLANG_PARTS := classics cli compiler cuda debugger drivers exercises inspector kernels paddle ptx
CLANG_PARTS += tensordebug tensors notebook/lessons notebook/test_programs.py programs
CLANG_PARTS += libraries/numerics/test_programs.py
WITH_CLANG = PATH="$(CURDIR)/.venv-clang/bin:$$PATH" pytest --compiler clang --numprocesses auto
test-clang:
	$(PYTHON) -m venv --clear .venv-clang
	grep -Ev '^(cuda-|nvidia-|nvtx)' requirements-dev.txt > .venv-clang/requirements.txt
	.venv-clang/bin/pip install --quiet --no-deps --requirement .venv-clang/requirements.txt
	$(PANEL_IS_BUILT) .venv-clang/bin/pip install --quiet --no-deps --no-build-isolation --editable .
	$(WITH_CLANG) --dist loadfile $(CLANG_PARTS:%=tests/%) $(PYTEST_FLAGS)
	$(WITH_CLANG) --dist loadfile -m release tests/programs $(PYTEST_FLAGS)
	$(WITH_CLANG) -m release $(foreach seed,$(shell seq 1000 50 1950),"$(RANDOM_KERNELS)[$(seed)]") \
		$(PYTEST_FLAGS)

test-versions: browser
	.venv/bin/python -m scripts.versions $(VERSIONS)

# For a machine with a card. It installs nothing, so name a Python that has gpuwidget, pytest,
# pytest-timeout and hypothesis, and perhaps PyTorch and CuPy; .venv's is first on PATH.
test-gpu:
	$(ON_A_CARD) tests $(PYTEST_FLAGS)
	$(MAKE) test-gpu-speed

# The same in parts, for a machine that limits a command's time.
test-gpu-device:
	$(ON_A_CARD) tests $(CARD_PARTS:%=--ignore tests/%) $(PYTEST_FLAGS)

$(CARD_PARTS:%=test-gpu-%): test-gpu-%:
	$(ON_A_CARD) tests/$* $(PYTEST_FLAGS)

test-gpu-speed:
	$(PYTHON) benchmarks/card.py
	$(PYTHON) -m benchmarks.watch

# Each exits with an error if it misses a target, and the rest still run.
bench:
	$(MAKE) --keep-going bench-engine $(BENCHMARKS:%=bench-%)

# Needs PoCL, such as Debian's pocl-opencl-icd. Numba pins llvmlite, so it is kept out of .venv.
bench-engine:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet numba pyopencl --editable .
	.venv-bench/bin/python -m benchmarks.virtual_gpu

$(BENCHMARKS:%=bench-%): bench-%: browser
	.venv/bin/python -m benchmarks.$*

$(CHECKS) browser calls format messages outputs lock: setup

lint-python:
	.venv/bin/ruff check
	.venv/bin/ruff format --check

lint-imports:
	.venv/bin/lint-imports

lint-js:
	$(NPM) run lint

types-python:
	.venv/bin/mypy

types-js:
	$(NPM) run typecheck

test-js:
	$(NPM) test

docs:
	$(SPHINX) docs $(SITE)

test-reference: markdown
	diff --recursive --unified --exclude '*.myst' docs/reference $(MARKDOWN)/reference \
		|| { echo "docs/reference is behind the docstrings. Run: make reference"; false; }

test-python:
	$(PYTEST) --ignore tests/browser --ignore tests/notebook/lessons $(PYTEST_FLAGS)

test-stand-in:
	$(PYTEST) tests --backend stand-in --cov --cov-config tests/stand_in/coverage.toml \
		$(PYTEST_FLAGS)

test-notebooks:
	$(PYTEST) --dist load tests/notebook/lessons $(PYTEST_FLAGS)

test-browser: browser
	.venv/bin/pytest tests/browser $(PYTEST_FLAGS)

browser:
	.venv/bin/python -m scripts.chromium

calls:
	.venv/bin/python -m scripts.call_list

format:
	.venv/bin/ruff check --fix
	.venv/bin/ruff format
	$(NPM) run format

messages:
	.venv/bin/python -m scripts.message_types

outputs:
	.venv/bin/python -m scripts.lesson_outputs

reference: markdown
	rm -f docs/reference/*.md
	cp $(MARKDOWN)/reference/*.md docs/reference

# A link to a page of the reference needs its .md file to exist, though nothing reads it.
markdown: setup
	rm -rf $(MARKDOWN)
	touch -a $(patsubst %.myst,%.md,$(wildcard docs/reference/*.myst))
	$(SPHINX) --builder markdown docs $(MARKDOWN)

screenshots: browser
	.venv/bin/python -m scripts.screenshots
	.venv/bin/python -m scripts.report_screenshots
	.venv/bin/python -m scripts.guide_screenshots

lock:
	.venv/bin/uv pip compile pyproject.toml --extra clang --extra lab --extra programs --group dev \
		--universal --quiet --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--system-certs --output-file requirements-dev.txt

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gpuwidget needs Python 3.11 or later, not %d.%d. Name another: make PYTHON=python3.12" % sys.version_info[:2])'
	$(PYTHON) -m venv .venv

# Installing the package also installs js/node_modules. Where Python is told to write no bytecode,
# each of the tests' many processes would otherwise compile the package again.
$(INSTALLED): requirements-dev.txt pyproject.toml js/package-lock.json | .venv/bin/pip
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	.venv/bin/pip install --quiet --no-build-isolation --editable .
	.venv/bin/python -m compileall -q gpuwidget
	touch $@

$(BUNDLE): $(INSTALLED) $(shell find js/src)
	$(NPM) run build
