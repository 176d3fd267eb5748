# Every target does its own set-up: system packages, .venv and the build.

PYTHON ?= python3
JOBS ?= $(shell nproc)

PACKAGES := libmlir-22-dev llvm-22-dev mlir-22-tools clang-22 lld-22 libzstd-dev zlib1g-dev \
            cmake ninja-build ccache g++ patchelf graphviz libjemalloc2 python3-dev python3-venv
VENV := .venv/bin
CONFIGURE := cmake -G Ninja -S . -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/python" -DKEEL_WERROR=ON
CXX_FILES = $(shell find src tools tests examples benchmarks -name '*.cpp' -o -name '*.h' -o -name '*.c')

.PHONY: build test demo lint sanitize fuzz bench wheel check-wheel format packages clean

# Byte-compiles as pip does, so that imports are as quick where Python writes no caches.
build: build/build.ninja
	cmake --build build -j $(JOBS)
	$(VENV)/python -m compileall -q build/python

test: build
	$(VENV)/python -m pytest

demo: build
	$(VENV)/python examples/demo.py

lint: build
	scripts/install-packages clang-format-22 clang-tidy-22
	clang-format-22 --dry-run --Werror $(CXX_FILES)
	scripts/check-boundary
	$(VENV)/ruff format --check --quiet
	$(VENV)/ruff check --quiet
	$(VENV)/mypy -p mlir
	$(VENV)/mypy examples benchmarks tools
	run-clang-tidy-22 -p build -j $(JOBS) -quiet $(filter %.cpp,$(CXX_FILES))

# MLIR's archives are not instrumented, so they must not be asked to poison their own memory.
# That build has no stubs for mypy to read.
sanitize: build-sanitize/build.ninja
	cmake --build build-sanitize -j $(JOBS)
	LD_PRELOAD=$$(clang-22 -print-file-name=libclang_rt.asan-$$(uname -m).so) \
	ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0:allocator_may_return_null=1 \
	PYTHONMALLOC=malloc PYTHONPATH="$(CURDIR)/build-sanitize/python" KEEL_MACHINE_STEPS=1000000 \
	$(VENV)/python -m pytest --capture=sys -k 'not mypy and not typing'

fuzz: build
	PYTHONPATH=tests $(VENV)/python -m jit.fuzz 20000

bench: build build/peers/ready build/networks/ready
	cmake --build build --target floor
	build/peers/peer/bin/python benchmarks/run.py $(VENV)/python build/benchmarks/floor build/peers
	$(VENV)/python benchmarks/growth.py
	$(VENV)/python benchmarks/jit.py --write
	$(VENV)/python benchmarks/elementwise.py --write
	PYTHONPATH="$(CURDIR)/build/python" build/networks/torch/bin/python benchmarks/networks.py build/networks --write

# With the flags and headers of `make build`, so that ccache has most of it.
wheel: .venv/ready
	$(VENV)/pip install -q --group wheel
	rm -rf dist build-wheel/dist
	$(VENV)/python -m build --no-isolation --sdist --outdir dist
	$(VENV)/python -m build --no-isolation --wheel --outdir build-wheel/dist \
	  -Cbuild-dir=build-wheel -Ccmake.define.KEEL_WERROR=ON
	PATH="$(CURDIR)/$(VENV):$$PATH" auditwheel repair --wheel-dir dist build-wheel/dist/*.whl

check-wheel: build wheel
	$(VENV)/python -m pytest tests/wheel/test_wheel.py

format: .venv/ready
	scripts/install-packages clang-format-22
	clang-format-22 -i $(CXX_FILES)
	$(VENV)/ruff check --fix-only --quiet
	$(VENV)/ruff format --quiet

clean:
	rm -rf build build-sanitize build-wheel dist .venv

packages:
	@scripts/install-packages $(PACKAGES)

.venv/ready: pyproject.toml | packages
	$(PYTHON) -m venv .venv
	$(VENV)/pip install -q 'pip>=25.1'
	$(VENV)/pip install -q --group build --group test --group lint
	echo "$(CURDIR)/build/python" > "$$($(VENV)/python -c 'import site; print(site.getsitepackages()[0])')/keel.pth"
	ln -sf ../../build/python/mlir/_mlir_libs/mlir-pygen $(VENV)/
	touch $@

build/build.ninja: | .venv/ready
	$(CONFIGURE) -B build

build-sanitize/build.ninja: | .venv/ready
	scripts/install-packages libclang-rt-22-dev
	$(CONFIGURE) -B build-sanitize -DKEEL_SANITIZE=ON

build/peers/ready: benchmarks/peers.sh | .venv/ready
	benchmarks/peers.sh $(VENV)/python build/peers
	touch $@

# PyTorch takes 6 GB, and so has an environment of its own.
build/networks/ready: benchmarks/export_networks.py | .venv/ready
	$(VENV)/python -m venv build/networks/torch
	build/networks/torch/bin/pip install -q torch torchvision transformers onnx onnxscript onnxruntime
	build/networks/torch/bin/pip install -q --no-deps torch-mlir==20261001
	build/networks/torch/bin/python benchmarks/export_networks.py build/networks
	touch $@
