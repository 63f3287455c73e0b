# cmake -B build -DCMAKE_PREFIX_PATH=WHERE_TWINPROOF_IS_INSTALLED && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(transpose_tests LANGUAGES CXX)

find_package(twinproof 0.1 REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_executable(transpose_test transpose_test.cpp)
target_link_libraries(transpose_test PRIVATE twinproof::twinproof GTest::gmock GTest::gtest_main)
gtest_discover_tests(transpose_test)

add_executable(plain_check plain_check.cpp)
target_link_libraries(plain_check PRIVATE twinproof::twinproof)
add_test(NAME plain_check COMMAND plain_check)
set_tests_properties(plain_check PROPERTIES SKIP_RETURN_CODE 77)
