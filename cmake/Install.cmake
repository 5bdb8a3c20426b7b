# What is installed besides the libraries: headers, the CMake package, and the documents.

get_property(absent_headers GLOBAL PROPERTY TREADLE_ABSENT_HEADERS)
set(header_filter)
foreach(header IN LISTS absent_headers)
    list(APPEND header_filter PATTERN ${header} EXCLUDE)
endforeach()
install(DIRECTORY include/ TYPE INCLUDE ${header_filter})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(treadle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/treadle-config.cmake "${PROJECT_BINARY_DIR}/treadle-config-version.cmake"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/treadle")

install(FILES LICENSE CHANGELOG.md TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Manual.cmake)
    include(cmake/Debian.cmake)
endif()
