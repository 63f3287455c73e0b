# The front door. Everything here is a short cut for CMake's presets.

JOBS ?= $(shell nproc)
# More arguments for CMake and for `twinproof run`, such as ARGS="--require cuda".
CMAKE_ARGS ?=
ARGS ?=
# Compiles a folder's files together, in a third of the time. For small edits there is `make dev`.
UNITY ?= ON
CONFIGURE = cmake -DCMAKE_UNITY_BUILD=$(UNITY) $(CMAKE_ARGS) --preset

# Where `make hip`, `make sycl` and `make neon` keep what the system's packages lack.
TOOLCHAINS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/twinproof/toolchains
SYCL_PREFIX ?= $(TOOLCHAINS)/sycl
HIP_ARGS = -DTWINPROOF_HIP=ON -DTWINPROOF_HIP_PLATFORM=amd -DTWINPROOF_HIP_COMPILER=clang++-19 \
  -DTWINPROOF_HIP_DEVICE_LIBS=$(TOOLCHAINS)/hip/lib/amdgcn/bitcode
SYCL_ARGS = -DTWINPROOF_SYCL=ON -DTWINPROOF_SYCL_COMPILER=$(SYCL_PREFIX)/bin/icpx

# The tests that need real clips look here, and skip if there is no such folder.
export TWINPROOF_TEST_DATA ?= $(abspath ../shared)

# `make run` and `make test` compile CUDA only for this machine's cards (cmake/Cards.cmake).
run test-build python-build: export TWINPROOF_THESE_CARDS = 1
PACKAGE_CUDAARCHS ?= 75-real;80-real;90

# Many tests wait for a server or a lock.
CTEST = ctest -j $$(($(JOBS) + 1)) --preset
FUZZ_SECONDS ?= 600
PYTHON = $(abspath build/python-env/bin/python)

.PHONY: all run test dev check-all packages test-packages hip hip-nvidia sycl test-backends neon sanitize threads fuzz \
  test-python wheel test-build python-build sanitized-build threads-build lint format clean
.NOTPARALLEL:

all:
	@tools/install_packages.sh build
	$(CONFIGURE) default
	cmake --build --preset default -j $(JOBS) --target twinproof

run: all
	PATH="$$PATH:$(SYCL_PREFIX)/bin" build/bin/twinproof run --builtin $(ARGS)

test-build:
	@tools/install_packages.sh build test
	$(CONFIGURE) default -DTWINPROOF_TESTS=ON
	cmake --build --preset default -j $(JOBS)

test: test-build test-python
	$(CTEST) default

# The package is then build/python/twinproof.
python-build:
	@tools/install_packages.sh build test python
	tools/python_env.sh build/python-env
	$(CONFIGURE) default -DTWINPROOF_TESTS=ON -DTWINPROOF_PYTHON=ON -U '*Python_*' -DPython_EXECUTABLE=$(PYTHON)
	cmake --build --preset default -j $(JOBS) --target twinproof-python

test-python: python-build
	PYTHONPATH=$(abspath build/python) OMP_NUM_THREADS=1 $(PYTHON) -m pytest -p twinproof.pytest_plugin -n $(JOBS) -q

wheel:
	@tools/install_packages.sh build python
	tools/python_env.sh build/python-env
	$(PYTHON) -m pip wheel --no-deps --wheel-dir build/packages .

# `make dev T=Steps` also runs the tests whose names match.
dev: build-dev/build.ninja
	cmake --build --preset dev -j $(JOBS)
	$(if $(T),$(CTEST) dev -R '$(T)')

build-dev/build.ninja:
	@tools/install_packages.sh build test dev
	cmake $(CMAKE_ARGS) --preset dev

check-all:
	.ci/run --all

packages:
	@tools/install_packages.sh build packages
	$(CONFIGURE) default -DCMAKE_CUDA_ARCHITECTURES='$(PACKAGE_CUDAARCHS)'
	cmake --build --preset default -j $(JOBS) --target twinproof
	cpack --config build/CPackConfig.cmake

test-packages: test-build
	@tools/install_packages.sh packages shells python
	$(CTEST) packages

hip:
	@tools/install_packages.sh build hip
	tools/install_toolchain.sh hip $(TOOLCHAINS)/hip
	$(CONFIGURE) default $(HIP_ARGS)
	cmake --build --preset default -j $(JOBS) --target twinproof

# Only the module, in build-hip-nvidia/lib/twinproof.
hip-nvidia:
	@tools/install_packages.sh build hip
	$(CONFIGURE) hip-nvidia
	cmake --build --preset hip-nvidia -j $(JOBS) --target twinproof-hip

sycl:
	@tools/install_packages.sh build
	tools/install_toolchain.sh sycl $(SYCL_PREFIX)
	$(CONFIGURE) default $(SYCL_ARGS)
	cmake --build --preset default -j $(JOBS) --target twinproof

test-backends:
	@tools/install_packages.sh build test hip
	tools/install_toolchain.sh hip $(TOOLCHAINS)/hip
	tools/install_toolchain.sh sycl $(SYCL_PREFIX)
	$(CONFIGURE) default $(HIP_ARGS) $(SYCL_ARGS)
	cmake --build --preset default -j $(JOBS) --target twinproof twinproof-soft-double
	PATH="$$PATH:$(SYCL_PREFIX)/bin" LD_LIBRARY_PATH="$(SYCL_PREFIX)/lib" \
	  build/bin/twinproof run tests/backends.toml --build-dir build --data-dir $(TWINPROOF_TEST_DATA) $(ARGS)

neon: all
	@tools/install_packages.sh neon
	tools/install_toolchain.sh neon $(TOOLCHAINS)/neon
	$(CONFIGURE) neon -DCMAKE_SYSROOT=$(TOOLCHAINS)/neon
	cmake --build --preset neon -j $(JOBS) --target twinproof
	QEMU_LD_PREFIX=$(TOOLCHAINS)/neon build/bin/twinproof run tests/neon.toml --build-dir build-neon --require neon $(ARGS)

sanitized-build:
	@tools/install_packages.sh build test sanitize
	$(CONFIGURE) sanitize
	cmake --build --preset sanitize -j $(JOBS)

sanitize: sanitized-build
	$(CTEST) sanitize

fuzz: sanitized-build
	ls tests/fuzz/seeds | xargs -P $(JOBS) -I TARGET tests/fuzz/run.sh build-sanitize TARGET $(FUZZ_SECONDS)

threads-build:
	@tools/install_packages.sh build test sanitize
	tools/install_toolchain.sh threads $(TOOLCHAINS)/threads
	$(CONFIGURE) threads -DTBB_DIR=$(TOOLCHAINS)/threads/lib/cmake/TBB
	cmake --build --preset threads -j $(JOBS)

threads: threads-build
	$(CTEST) threads

lint: python-build
	@tools/install_packages.sh lint
	tools/lint.sh $(JOBS)

format:
	@tools/install_packages.sh lint
	git ls-files -z '*.cpp' '*.h' '*.cu' | xargs -0 clang-format-19 -i

clean:
	rm -rf build-dev build-sanitize build-threads build-hip-nvidia build-neon build-wheel
	if [ -f build/build.ninja ]; then cmake --build build --target clean; fi
