set(has_symbols 0)
if(TREADLE_BACKTRACE_LIBRARIES AND CMAKE_BUILD_TYPE MATCHES "Deb")
    set(has_symbols 1)
endif()
add_compile_definitions(HAS_SYMBOLS=${has_symbols})

foreach(suite dump reports deadlock stats)
    treadle_add_test(${suite}.c SOURCES states.c PROCS 2)
endforeach()

# The shared library has an unwinder to itself.
treadle_add_test(held_locks.c WHITE_BOX SOURCES states.c PROCS 2)

treadle_add_test(slow_search.c WHITE_BOX PROCS 2)
target_link_options(test_inspect_slow_search PRIVATE
    LINKER:--wrap=treadle__os_count_threads,--wrap=treadle__find_object)

foreach(program traced debugged)
    add_executable(inspect_${program} ${program}.c)
    target_link_libraries(inspect_${program} PRIVATE treadle::treadle)
endforeach()

set(environment PYTHONDONTWRITEBYTECODE=1)
treadle_add_script_test(trace_test.py PROGRAMS inspect_traced ENV ${environment})

# These need the runtime's debugging information, and link a static program with no sanitizer.
if(has_symbols AND TREADLE_INSTALL AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize|-flto")
    treadle_add_script_test(tools_test.py PROGRAMS inspect_debugged
        ARGS "${PROJECT_BINARY_DIR}" "${CMAKE_C_COMPILER}" ENV ${environment} TIMEOUT 120)
endif()
