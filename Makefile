# The front door. Everything here is a short cut for CMake's presets.

JOBS ?= $(shell nproc)
# More arguments for CMake and for `twinproof run`, such as ARGS="--require cuda".
CMAKE_ARGS ?=
ARGS ?=
# Compiles a folder's files together, in a third of the time. UNITY=OFF makes small edits rebuild sooner.
UNITY ?= ON
CONFIGURE = cmake -DCMAKE_UNITY_BUILD=$(UNITY) $(CMAKE_ARGS) --preset

# The tests that need real clips look here, and skip if there is no such folder.
export TWINPROOF_TEST_DATA ?= $(abspath ../shared)

.PHONY: all run test sanitize lint format clean

all:
	@tools/install_packages.sh build
	$(CONFIGURE) default
	cmake --build --preset default -j $(JOBS) --target twinproof

run: all
	build/bin/twinproof run --builtin $(ARGS)

test:
	@tools/install_packages.sh build test
	$(CONFIGURE) default -DTWINPROOF_TESTS=ON
	cmake --build --preset default -j $(JOBS)
	ctest --preset default -j $(JOBS)

sanitize:
	@tools/install_packages.sh build test
	$(CONFIGURE) sanitize
	cmake --build --preset sanitize -j $(JOBS)
	ctest --preset sanitize -j $(JOBS)

lint:
	@tools/install_packages.sh build test lint
	$(CONFIGURE) default -DTWINPROOF_TESTS=ON
	tools/lint.sh $(JOBS)

format:
	@tools/install_packages.sh lint
	git ls-files -z '*.cpp' '*.h' '*.cu' | xargs -0 clang-format-19 -i

clean:
	rm -rf build-sanitize
	if [ -f build/build.ninja ]; then cmake --build build --target clean; fi
