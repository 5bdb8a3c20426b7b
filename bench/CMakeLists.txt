# The C and C++ benchmark programs. bench/run builds this folder as a project of its own, against
# the installed library. As a part of the whole project it serves the smoke test and the linters.

cmake_minimum_required(VERSION 3.22)
if(NOT TARGET treadle::treadle)
    project(treadle_bench LANGUAGES C)
    find_package(treadle REQUIRED)
    include(../cmake/Compiler.cmake)
    include(../cmake/Programs.cmake)
endif()

set(BENCH_LINKAGE "" CACHE STRING "Appended to the names of Treadle's targets: empty, or _static")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/bin")

add_library(bench_harness STATIC common/harness.c common/loops.c)
target_link_libraries(bench_harness PUBLIC -pthread)

if(TARGET treadle_objects) # For the linters. bench/count-locks builds it for itself.
    add_library(bench_lock_counter OBJECT common/lock_counter.c)
    target_include_directories(bench_lock_counter PRIVATE ../src ../include)
endif()

treadle_add_subdirectories()
