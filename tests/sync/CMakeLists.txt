add_library(test_calls STATIC calls.c)
target_link_libraries(test_calls PRIVATE test_support)

foreach(topic cancel_hook chan chan_fd cond group group_tree local mutex once plain_threads races
        rwlock select semaphore timer)
    treadle_add_test(${topic}.c LIBRARIES test_calls PROCS 1 2 8)
endforeach()
foreach(topic destructors misuse restart typed_chan)
    treadle_add_test(${topic}.c LIBRARIES test_calls)
endforeach()

set(compilers ${CMAKE_C_COMPILER})
if(CMAKE_CXX_COMPILER)
    list(APPEND compilers ${CMAKE_CXX_COMPILER})
    treadle_add_test(cxx.cpp)
endif()
treadle_add_script_test(typed_chan_errors_test.py ARGS "${PROJECT_SOURCE_DIR}/include" ${compilers})

add_library(test_sync_plugin MODULE plugin.c)
target_link_libraries(test_sync_plugin PRIVATE treadle::treadle)
add_executable(test_sync_host host.c)
target_link_libraries(test_sync_host PRIVATE -pthread ${CMAKE_DL_LIBS})
add_dependencies(test_sync_host test_sync_plugin)
add_test(NAME sync.host COMMAND test_sync_host $<TARGET_FILE:test_sync_plugin>)
set_tests_properties(sync.host PROPERTIES TIMEOUT ${TREADLE_TEST_TIMEOUT})

treadle_add_script_test(examples_test.py
    PROGRAMS example_pipeline example_worker_pool example_hedged_requests)
