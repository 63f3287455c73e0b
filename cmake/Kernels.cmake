# Lists the sources that are compiled for each GPU backend: the kernel.cpp of each metric, those of the DNN engine
# and of decoded frames, and the dialect's own kernels.

set(kernels ${PROJECT_SOURCE_DIR}/src/kernels)
file(GLOB TWINPROOF_KERNEL_SOURCES CONFIGURE_DEPENDS ${kernels}/gpu/dialect/*.cpp ${kernels}/dnn/engines/kernel.cpp
     ${kernels}/video/io/kernel.cpp ${kernels}/video/metrics/*/kernel.cpp)
