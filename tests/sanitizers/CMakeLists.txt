treadle_add_test(correct.c)
treadle_add_test(edges.c PROCS 1 4)
if(CMAKE_CXX_COMPILER)
    treadle_add_test(exceptions.cpp)
endif()

if(TREADLE_UNDER_TSAN)
    treadle_add_test(races.c ENV TREADLE_PROCS=1)
    return()
endif()

treadle_add_test(planted.c)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,-]*undefined")
    target_compile_definitions(test_sanitizers_planted PRIVATE UNDER_UBSAN)
endif()

# Given no case, a program runs each in a child of fork, so Valgrind starts only once.
find_program(VALGRIND valgrind)
if(VALGRIND AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize" AND NOT CMAKE_CROSSCOMPILING
        AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
    foreach(program correct exceptions planted)
        if(TARGET test_sanitizers_${program})
            _treadle_register(sanitizers.valgrind.${program} "" "TREADLE_PROCS=2;UNDER_VALGRIND=1"
                ${VALGRIND} --quiet --fair-sched=yes --error-exitcode=99 --leak-check=full
                --errors-for-leak-kinds=definite --show-leak-kinds=definite --read-inline-info=no
                $<TARGET_FILE:test_sanitizers_${program}>)
        endif()
    endforeach()
else()
    _treadle_register(sanitizers.valgrind "" "" sh -c "exit 77")
endif()
