treadle_add_test(runs.c)
treadle_add_test(explore.c)
treadle_add_test(primitives.c)

# Ordinary tests, unchanged, under a seed. These are the files that assume no order of goroutines.
foreach(topic local once races)
    add_test(NAME replay.sync.${topic} COMMAND test_sync_${topic})
    set_tests_properties(replay.sync.${topic} PROPERTIES
        TIMEOUT ${TREADLE_TEST_TIMEOUT} ENVIRONMENT TREADLE_DEBUG=seed=3)
endforeach()

add_executable(replay_early early.c)
target_link_libraries(replay_early PRIVATE treadle::treadle_static)
treadle_add_script_test(early_test.py PROGRAMS replay_early)
