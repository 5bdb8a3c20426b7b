include(Http.cmake)
if(TARGET http_example)
    treadle_add_example(http_server SOURCES main.c ../common/service.c LIBRARIES http_example)
endif()
