treadle_find_libraries(cmocka "Testing" "" cmocka)
if(NOT cmocka_FOUND)
    return()
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
endif()

include("${PROJECT_SOURCE_DIR}/cmake/Testing.cmake")
treadle_add_subdirectories()
