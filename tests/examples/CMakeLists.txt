set(environment PYTHONDONTWRITEBYTECODE=1 "CERTIFICATES=${PROJECT_BINARY_DIR}/tests/certificates")
foreach(example blocking_libraries chat http_server proxy)
    treadle_add_script_test(${example}_test.py
        PROGRAMS example_${example} ENV ${environment} TIMEOUT 120)
endforeach()

set(experiments procs queues stealing handoff preemption thread_limit)
list(TRANSFORM experiments PREPEND example_experiment_)
treadle_add_script_test(experiments_test.py PROGRAMS ${experiments})
