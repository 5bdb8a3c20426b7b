option(TREADLE_DELAYS "Delay the library's atomic operations at random, for stress tests" OFF)

set(sources cancelling.c cast.c channels.c gauges.c inspecting.c locks.c scheduling.c
    streams.c ../support/loopback.c watchdog.c)
if(TREADLE_DELAYS)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
        message(FATAL_ERROR "TREADLE_DELAYS wraps gcc's builtins, so it needs gcc")
    endif()
    target_sources(treadle_objects PRIVATE delays.c)
    target_compile_options(treadle_objects PRIVATE
        "$<$<COMPILE_LANGUAGE:C>:-DWRAP_ATOMICS;-include;${CMAKE_CURRENT_SOURCE_DIR}/delays.h>")
else()
    list(APPEND sources delays.c)
endif()
treadle_add_test(rounds.c WHITE_BOX TIMEOUT 300 SOURCES ${sources})
