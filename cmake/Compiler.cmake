# The language and the warnings, for every target in this tree.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wundef;-Wformat=2;-Wwrite-strings>"
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    "$<$<BOOL:${TREADLE_WERROR}>:-Werror>")

# What programs that use Treadle are built with. Stack probes keep a large frame from jumping over
# a goroutine's guard. Frame pointers give `perf record -g` whole stacks.
set(TREADLE_USER_COMPILE_OPTIONS -fstack-clash-protection -fno-omit-frame-pointer -pthread)
set(TREADLE_USER_LINK_OPTIONS -pthread)
