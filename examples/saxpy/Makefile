# Both compilers would fuse a·x + y where they can, and the twin would then differ from the reference in the last
# bit. `make -B FMAD=true` lets nvcc do so, to see twinproof find it.
BUILD ?= build
FMAD ?= false
NVCC ?= $(shell command -v nvcc)

$(BUILD)/saxpy: saxpy.cu
	mkdir -p $(BUILD)
ifneq ($(NVCC),)
	$(NVCC) -O3 --fmad=$(FMAD) -Xcompiler -ffp-contract=off $< -o $@
else
	$(CXX) -std=c++17 -O3 -ffp-contract=off -x c++ $< -o $@
endif
