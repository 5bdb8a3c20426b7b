# A manual page for each call. Doxygen reads the headers' comments, and a script lays them out.

find_package(Doxygen QUIET)
find_package(Python3 QUIET COMPONENTS Interpreter)
if(NOT DOXYGEN_FOUND OR NOT Python3_FOUND)
    message(STATUS "The manual pages are off: they need Doxygen and Python 3")
    return()
endif()

file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/treadle/*.h")
get_property(absent_headers GLOBAL PROPERTY TREADLE_ABSENT_HEADERS)
foreach(header IN LISTS absent_headers)
    list(REMOVE_ITEM headers "${PROJECT_SOURCE_DIR}/include/treadle/${header}")
endforeach()
list(JOIN headers "\" \"" quoted_headers)

set(manual "${PROJECT_BINARY_DIR}/manual")
set(script "${PROJECT_SOURCE_DIR}/tools/manual_pages.py")
configure_file(cmake/Doxyfile.in "${manual}/Doxyfile" @ONLY)
add_custom_command(
    OUTPUT "${manual}/man3/treadle.3"
    COMMAND "${CMAKE_COMMAND}" -E rm -rf xml man3
    COMMAND Doxygen::doxygen Doxyfile
    COMMAND Python3::Interpreter "${script}" xml man3 ${PROJECT_VERSION}
        "${PROJECT_SOURCE_DIR}/include/treadle.h"
    DEPENDS ${headers} "${script}" "${manual}/Doxyfile"
    WORKING_DIRECTORY "${manual}"
    COMMENT "Making the manual pages")
add_custom_target(manual ALL DEPENDS "${manual}/man3/treadle.3")
install(DIRECTORY "${manual}/man3" TYPE MAN)
