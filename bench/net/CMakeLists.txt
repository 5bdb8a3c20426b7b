treadle_find_libraries(openssl "The network benchmark" "" "libssl;libcrypto")
if(NOT openssl_FOUND)
    return()
endif()

add_library(bench_scenario STATIC scenario.c)
target_link_libraries(bench_scenario PUBLIC bench_harness)

add_executable(net-load load.c link.c)
target_link_libraries(net-load PRIVATE bench_scenario ${openssl})

add_executable(epoll-server epoll_server.c)
target_link_libraries(epoll-server PRIVATE bench_scenario)

include(../../examples/http_server/Http.cmake)
if(TARGET http_example)
    add_executable(treadle-server treadle_server.c ../../examples/common/service.c)
    target_link_libraries(treadle-server PRIVATE bench_scenario http_example)
endif()
