if(TARGET treadle::treadle_gc)
    add_executable(treadle-gc-bench main.c)
    target_link_libraries(treadle-gc-bench PRIVATE bench_harness treadle::treadle_gc${BENCH_LINKAGE})
endif()
