# What the toolchain has for backtraces, and which sanitizers the flags ask for.

# Both come with gcc. A wrapper such as musl-gcc has neither for its libc.
include(CheckCSourceCompiles)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_QUIET ON)
check_c_source_compiles("
    #include <unwind.h>
    int main(void) { return _Unwind_Backtrace(0, 0); }" TREADLE_HAS_UNWINDER)
set(CMAKE_REQUIRED_LIBRARIES backtrace)
check_c_source_compiles("
    void *backtrace_create_state(const char *, int, void *, void *);
    int main(void) { return !backtrace_create_state(0, 0, 0, 0); }" TREADLE_HAS_LIBBACKTRACE)
cmake_pop_check_state()

set(TREADLE_BACKTRACE_LIBRARIES)
if(NOT TREADLE_HAS_UNWINDER)
    message(STATUS "Backtraces are off: they need libgcc's unwinder")
elseif(NOT TREADLE_HAS_LIBBACKTRACE)
    message(STATUS "Backtraces will show addresses: names and lines need libbacktrace")
else()
    # The references are weak, and those alone take nothing from an archive.
    set(TREADLE_BACKTRACE_LIBRARIES -Wl,-u,backtrace_create_state,-u,backtrace_pcinfo -lbacktrace)
endif()

set(TREADLE_UNDER_ASAN 0)
set(TREADLE_UNDER_TSAN 0)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,-]*address")
    set(TREADLE_UNDER_ASAN 1)
elseif(CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,-]*thread")
    set(TREADLE_UNDER_TSAN 1)
endif()
add_compile_definitions(UNDER_ASAN=${TREADLE_UNDER_ASAN} UNDER_TSAN=${TREADLE_UNDER_TSAN})
