# Every target does its own set-up: system packages, .venv and the build.

PYTHON ?= python3
JOBS ?= $(shell nproc)

PACKAGES := libmlir-22-dev llvm-22-dev mlir-22-tools clang-22 lld-22 libzstd-dev zlib1g-dev \
            cmake ninja-build ccache patchelf python3-dev python3-venv
VENV := .venv/bin
CONFIGURE := cmake -G Ninja -S . -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python -DKEEL_WERROR=ON
CXX_FILES = $(shell find src tools tests examples benchmarks -name '*.cpp' -o -name '*.h' -o -name '*.c')

.PHONY: build test format packages clean

build: build/build.ninja
	cmake --build build -j $(JOBS)

test: build
	$(VENV)/python -m pytest

format: .venv/ready
	scripts/install-packages clang-format-22
	clang-format-22 -i $(CXX_FILES)
	$(VENV)/ruff check --fix-only --quiet
	$(VENV)/ruff format --quiet

clean:
	rm -rf build build-sanitize .venv

packages:
	@scripts/install-packages $(PACKAGES)

.venv/ready: pyproject.toml | packages
	$(PYTHON) -m venv .venv
	$(VENV)/pip install -q 'pip>=25.1'
	$(VENV)/pip install -q --group build --group test --group lint
	echo $(CURDIR)/build/python > "$$($(VENV)/python -c 'import site; print(site.getsitepackages()[0])')/keel.pth"
	ln -sf ../../build/python/mlir/_mlir_libs/mlir-pygen $(VENV)/
	touch $@

build/build.ninja: | .venv/ready
	$(CONFIGURE) -B build
