add_executable(pthreads-bench queue.c threads.c core.c wide.c main.c)
target_link_libraries(pthreads-bench PRIVATE bench_harness)
