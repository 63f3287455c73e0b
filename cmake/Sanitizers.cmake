# The flags of a build with TWINPROOF_SANITIZE. Such a build only runs its tests, and on this machine.

list(APPEND flags -fsanitize=${TWINPROOF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
target_link_options(twinproof_options INTERFACE -fsanitize=${TWINPROOF_SANITIZE})
target_compile_definitions(twinproof_options INTERFACE _GLIBCXX_ASSERTIONS TWINPROOF_SANITIZED)
if(TWINPROOF_SANITIZE MATCHES "address")
  target_compile_definitions(twinproof_options INTERFACE TWINPROOF_ADDRESS_SANITIZER)
  # Tracking the scope of every inlined vector would double the kernels' compile time.
  set(TWINPROOF_KERNEL_FLAGS -fno-sanitize-address-use-after-scope)
elseif(TWINPROOF_SANITIZE STREQUAL "thread")
  target_compile_definitions(twinproof_options INTERFACE TWINPROOF_THREAD_SANITIZER)
endif()

if(TWINPROOF_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # These checks of every pointer triple the code, and AddressSanitizer reports most of what they would. The kernels keep
  # those of alignment, which a GPU insists on.
  string(JOIN $<SEMICOLON> kernels twinproof_compare twinproof_dnn twinproof_metrics twinproof_emulated_kernels)
  list(APPEND flags -fsanitize-address-use-after-return=never -fno-sanitize=function,null,object-size,pointer-overflow,vptr
       $<$<NOT:$<IN_LIST:$<TARGET_PROPERTY:NAME>,${kernels}>>:-fno-sanitize=alignment>)
  set(TWINPROOF_FUZZER_COVERAGE -fsanitize=fuzzer-no-link
      -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/coverage.txt)
endif()
