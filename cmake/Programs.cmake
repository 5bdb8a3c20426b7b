# Examples, and the folders that hold them and the tests.

# Adds each folder below the current one that has a CMakeLists.txt.
function(treadle_add_subdirectories)
    file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
    foreach(list IN LISTS lists)
        cmake_path(GET list PARENT_PATH folder)
        add_subdirectory("${folder}")
    endforeach()
endfunction()

# treadle_add_example(NAME [SOURCES files...] [LIBRARIES targets...] [REQUIRES modules...])
#
# Makes the target example_NAME, which builds examples/bin/NAME in the build folder from NAME.c or
# SOURCES. It is left out, with a line that says so, if a treadle:: library in LIBRARIES is off or
# pkg-config lacks a module that it REQUIRES.
function(treadle_add_example name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;REQUIRES")
    treadle_find_libraries(libraries "Example ${name}" "${arg_LIBRARIES}" "${arg_REQUIRES}")
    if(NOT libraries_FOUND)
        return()
    endif()
    if(NOT arg_SOURCES)
        set(arg_SOURCES ${name}.c)
    endif()
    add_executable(example_${name} ${arg_SOURCES})
    target_link_libraries(example_${name} PRIVATE ${libraries} treadle::treadle)
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples/bin")
endfunction()

# Sets OUT to `libraries` and a target for each pkg-config module, and OUT_FOUND to whether all of
# them exist. If not, it says that `what` is off.
function(treadle_find_libraries out what libraries modules)
    set(missing)
    foreach(library IN LISTS libraries)
        if(library MATCHES "::" AND NOT TARGET ${library})
            list(APPEND missing ${library})
        endif()
    endforeach()
    find_package(PkgConfig QUIET)
    foreach(module IN LISTS modules)
        if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::${module})
            pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
        endif()
        if(TARGET PkgConfig::${module})
            list(APPEND libraries PkgConfig::${module})
        else()
            list(APPEND missing "the pkg-config module ${module}")
        endif()
    endforeach()
    set(${out} ${libraries} PARENT_SCOPE)
    set(${out}_FOUND TRUE PARENT_SCOPE)
    if(missing)
        list(JOIN missing " and " missing)
        message(STATUS "${what} is off: it needs ${missing}")
        set(${out}_FOUND FALSE PARENT_SCOPE)
    endif()
endfunction()
