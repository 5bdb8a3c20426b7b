# What is installed besides the libraries: headers, the CMake package, gdb's script and the documents.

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

# gdb loads a library's script by itself only from its own folder, which is under /usr.
set(gdb_script "${PROJECT_SOURCE_DIR}/tools/treadle-gdb.py")
set(gdb_hook "libtreadle.so.${PROJECT_VERSION}-gdb.py")
install(FILES "${gdb_script}" DESTINATION "${CMAKE_INSTALL_DATADIR}/treadle")
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    install(FILES "${gdb_script}" RENAME ${gdb_hook}
        DESTINATION "share/gdb/auto-load${CMAKE_INSTALL_FULL_LIBDIR}")
endif()
# This one is outside the prefix, which `cmake --install --prefix` may yet change.
install(CODE "
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr/local)
        execute_process(COMMAND test -w /usr/share RESULT_VARIABLE is_read_only)
        if(is_read_only AND \"\$ENV{DESTDIR}\" STREQUAL \"\")
            message(STATUS \"gdb will not load treadle-gdb.py by itself: /usr/share is read-only\")
        else()
            set(libdir \"${CMAKE_INSTALL_LIBDIR}\")
            cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY /usr/local)
            file(INSTALL \"${gdb_script}\" RENAME ${gdb_hook}
                DESTINATION \"/usr/share/gdb/auto-load\${libdir}\")
        endif()
    endif()")

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Manual.cmake)
    include(cmake/Debian.cmake)
endif()
