# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_TWINPROOF_IS_INSTALLED && cmake --build build && build/score_frames
cmake_minimum_required(VERSION 3.25)
project(score_frames LANGUAGES CXX)

find_package(twinproof REQUIRED)

add_executable(score_frames score_frames.cpp)
target_link_libraries(score_frames PRIVATE twinproof::twinproof)
