# cmake -B build -DCMAKE_BUILD_TYPE=Release -DTWINPROOF_URL=WHERE_YOU_CLONED_FROM && cmake --build build -j && build/score_frames
cmake_minimum_required(VERSION 3.25)
project(score_frames LANGUAGES CXX)

set(TWINPROOF_URL "" CACHE STRING "twinproof's git repository")
set(TWINPROOF_TAG main CACHE STRING "Its commit")

include(FetchContent)
FetchContent_Declare(twinproof GIT_REPOSITORY ${TWINPROOF_URL} GIT_TAG ${TWINPROOF_TAG})
FetchContent_MakeAvailable(twinproof)

add_executable(score_frames ../scorer/score_frames.cpp)
target_link_libraries(score_frames PRIVATE twinproof::twinproof)
