# The core and the add-ons. Each is compiled once, as NAME_objects, and linked both ways.

# Makes NAME_objects, treadle::NAME (shared) and treadle::NAME_static. The files and the pkg-config
# module are named with a hyphen for each underscore.
function(_treadle_add_library name description requires)
    string(REPLACE "_" "-" file_name ${name})

    add_library(${name}_objects OBJECT)
    set_target_properties(${name}_objects PROPERTIES
        POSITION_INDEPENDENT_CODE ON
        C_VISIBILITY_PRESET hidden)
    target_include_directories(${name}_objects PRIVATE
        "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
    set(options ${TREADLE_USER_COMPILE_OPTIONS} -momit-leaf-frame-pointer -fno-plt
        $<$<CONFIG:>:-O2>) # An embedding project may have chosen no build type.
    target_compile_options(${name}_objects PRIVATE "$<$<COMPILE_LANGUAGE:C>:${options}>")

    add_library(${name} SHARED $<TARGET_OBJECTS:${name}_objects>)
    add_library(${name}_static STATIC $<TARGET_OBJECTS:${name}_objects>)
    foreach(library ${name} ${name}_static)
        add_library(treadle::${library} ALIAS ${library})
        set_target_properties(${library} PROPERTIES OUTPUT_NAME ${file_name} LINKER_LANGUAGE C)
        target_include_directories(${library} INTERFACE
            "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
        target_compile_options(${library} INTERFACE
            "$<$<COMPILE_LANGUAGE:C,CXX>:${TREADLE_USER_COMPILE_OPTIONS}>")
        target_link_libraries(${library} PUBLIC ${TREADLE_USER_LINK_OPTIONS})
    endforeach()

    # nodelete: the runtime's threads outlive a dlclose. now: lazy binding would run the dynamic
    # linker on small stacks and in signal handlers.
    set(version_script "${PROJECT_SOURCE_DIR}/cmake/exports.map")
    target_link_options(${name} PRIVATE
        LINKER:-z,nodelete LINKER:-z,now LINKER:-z,noexecstack LINKER:-Bsymbolic-functions
        "LINKER:--version-script=${version_script}")
    set_target_properties(${name} PROPERTIES
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}
        LINK_DEPENDS "${version_script}")

    if(TREADLE_INSTALL)
        _treadle_install_library(${name} ${file_name} "${description}" "${requires}")
    endif()
endfunction()

function(_treadle_install_library name file_name description requires)
    install(TARGETS ${name} ${name}_static EXPORT ${name})
    install(EXPORT ${name} NAMESPACE treadle:: FILE ${file_name}-targets.cmake
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/treadle")

    # Paths are relative to the .pc file, so that it is right under any prefix.
    file(RELATIVE_PATH to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
    string(REGEX REPLACE "/$" "" to_prefix "${to_prefix}")
    file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    file(RELATIVE_PATH includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    list(JOIN TREADLE_USER_COMPILE_OPTIONS " " cflags)
    list(JOIN TREADLE_USER_LINK_OPTIONS " " libs)
    list(JOIN requires " " requires)
    if(name STREQUAL "treadle")
        list(JOIN TREADLE_BACKTRACE_LIBRARIES " " static_libs)
    endif()
    if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND NOT CMAKE_SKIP_INSTALL_RPATH)
        # Programs then start with no ldconfig and no LD_LIBRARY_PATH.
        string(APPEND libs " -Wl,-rpath,\${libdir}")
        set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN")
    endif()
    set(pc_file "${PROJECT_BINARY_DIR}/pkgconfig/${file_name}.pc")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/library.pc.in" "${pc_file}" @ONLY)
    install(FILES "${pc_file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# Makes the core. The folders of src/ add their files with target_sources(treadle_objects ...).
function(treadle_add_core)
    _treadle_add_library(treadle "${PROJECT_DESCRIPTION}" "")

    if(TREADLE_UNDER_TSAN) # See src/os/sanitizer.h.
        target_compile_options(treadle_objects PRIVATE -fno-sanitize=thread)
    endif()

    # The shared library carries its own copies, and so needs only libc.
    target_link_options(treadle PRIVATE -static-libgcc)
    foreach(library treadle treadle_static)
        target_link_libraries(${library} PRIVATE ${TREADLE_BACKTRACE_LIBRARIES})
    endforeach()
endfunction()

# treadle_add_addon(NAME DESCRIPTION text REQUIRES modules... PACKAGE debian-name SOURCES files...)
#
# Makes the library treadle-NAME, with targets treadle::treadle_NAME and treadle::treadle_NAME_static,
# if pkg-config has the modules that it REQUIRES. Its header is include/treadle/NAME.h. Ask
# `if(TARGET treadle::treadle_NAME)` to learn whether it is on.
function(treadle_add_addon addon)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;PACKAGE" "REQUIRES;SOURCES")
    set(name treadle_${addon})
    set(dependency ${name}_dependency)
    if(TREADLE_ADDONS)
        find_package(PkgConfig QUIET)
        if(PKG_CONFIG_FOUND)
            pkg_check_modules(${dependency} QUIET IMPORTED_TARGET GLOBAL ${arg_REQUIRES})
        endif()
        if(NOT TARGET PkgConfig::${dependency})
            list(JOIN arg_REQUIRES ", " modules)
            message(STATUS "treadle-${addon} is off: it needs pkg-config and ${modules} "
                "(Debian: ${arg_PACKAGE})")
        endif()
    endif()
    if(NOT TARGET PkgConfig::${dependency})
        set_property(GLOBAL APPEND PROPERTY TREADLE_ABSENT_HEADERS ${addon}.h)
        return()
    endif()

    _treadle_add_library(${name} "${arg_DESCRIPTION}" "treadle;${arg_REQUIRES}")
    target_sources(${name}_objects PRIVATE ${arg_SOURCES})
    target_link_libraries(${name}_objects PRIVATE PkgConfig::${dependency})
    target_link_libraries(${name} PUBLIC treadle PkgConfig::${dependency})
    target_link_libraries(${name}_static PUBLIC treadle_static PkgConfig::${dependency})

    if(TREADLE_INSTALL)
        set_property(GLOBAL APPEND PROPERTY TREADLE_DEBIAN_SUGGESTS ${arg_PACKAGE})
        set(loader "${PROJECT_BINARY_DIR}/treadle-${addon}-addon.cmake")
        configure_file("${PROJECT_SOURCE_DIR}/cmake/addon.cmake.in" "${loader}" @ONLY)
        install(FILES "${loader}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/treadle")
    endif()
endfunction()
