treadle_add_script_test(runner_test.py)

treadle_add_script_test(net_test.py PROGRAMS treadle-server epoll-server net-load)
if(TARGET treadle-server)
    add_custom_target(test_bench_net ALL) # The benchmarks are otherwise built only on request.
    add_dependencies(test_bench_net treadle-server epoll-server net-load)
endif()
