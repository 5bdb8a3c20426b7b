# The library http_example, which the benchmark uses too. llhttp is compiled from the C sources in
# Debian's node-llhttp.

include_guard(GLOBAL)

find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp NO_CMAKE_FIND_ROOT_PATH)
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp NO_CMAKE_FIND_ROOT_PATH)
if(NOT LLHTTP_INCLUDE_DIR OR NOT LLHTTP_SOURCE_DIR OR NOT TARGET treadle::treadle_tls)
    message(STATUS "The HTTP server is off: it needs treadle-tls and llhttp (Debian: node-llhttp)")
    return()
endif()

add_library(llhttp STATIC EXCLUDE_FROM_ALL
    "${LLHTTP_SOURCE_DIR}/api.c" "${LLHTTP_SOURCE_DIR}/http.c" "${LLHTTP_SOURCE_DIR}/llhttp.c")
target_include_directories(llhttp SYSTEM PUBLIC "${LLHTTP_INCLUDE_DIR}")
target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
target_compile_options(llhttp PRIVATE -w)
set_target_properties(llhttp PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Not ours to lint.

add_library(http_example STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/connection.c"
    "${CMAKE_CURRENT_LIST_DIR}/parser.c" "${CMAKE_CURRENT_LIST_DIR}/text.c")
target_link_libraries(http_example PRIVATE llhttp PUBLIC treadle::treadle_tls${BENCH_LINKAGE})
