file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(treadle-bench ${sources})
target_link_libraries(treadle-bench PRIVATE bench_harness treadle::treadle${BENCH_LINKAGE})
