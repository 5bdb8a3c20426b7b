# Registering tests with CTest. Each case is a process with a time-out; status 77 means skipped.

set(TREADLE_TEST_TIMEOUT 60 CACHE STRING "Seconds after which a test case has failed")

# Names a test after its folder below tests/ and its file: sched.preempt.
function(_treadle_suite_name out file)
    file(RELATIVE_PATH suite "${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    string(REGEX REPLACE "(_test)?\\.[a-z]+$" "" suite "${suite}")
    string(REPLACE "/" "." suite "${suite}")
    set(${out} ${suite} PARENT_SCOPE)
endfunction()

function(_treadle_register name timeout environment)
    if(NOT timeout)
        set(timeout ${TREADLE_TEST_TIMEOUT})
    endif()
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        TIMEOUT ${timeout} SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

# treadle_add_test(FILE [WHITE_BOX] [PROCS counts...] [EACH_ENV NAME=value...] [ENV NAME=value...]
#                  [SOURCES files...] [LIBRARIES targets...] [REQUIRES modules...] [TIMEOUT seconds])
#
# Builds tests/FOLDER/NAME.c as the target test_FOLDER_NAME, and registers each line of it that
# begins with TEST( or GO_TEST( as the test FOLDER.NAME.CASE.
#
#   WHITE_BOX  links the static library, and lets the file include from src/
#   PROCS      runs each case once for each TREADLE_PROCS, unless it sets .procs on its first line
#   EACH_ENV   runs each case once for each of these settings
#   ENV        sets these for every run
#   LIBRARIES and REQUIRES are as for an example. If one is missing, the file shows as skipped.
function(treadle_add_test file)
    cmake_parse_arguments(PARSE_ARGV 1 arg
        "WHITE_BOX" "TIMEOUT" "PROCS;EACH_ENV;ENV;SOURCES;LIBRARIES;REQUIRES")
    _treadle_suite_name(suite ${file})
    treadle_find_libraries(libraries "Test ${suite}" "${arg_LIBRARIES}" "${arg_REQUIRES}")
    if(NOT libraries_FOUND)
        _treadle_register(${suite} "" "" sh -c "exit 77")
        return()
    endif()

    string(REPLACE "." "_" target test_${suite})
    add_executable(${target} ${file} ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE test_support ${libraries})
    if(arg_WHITE_BOX)
        target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
    endif()
    if(arg_WHITE_BOX OR CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
        target_link_libraries(${target} PRIVATE treadle::treadle_static)
    else()
        target_link_libraries(${target} PRIVATE treadle::treadle)
    endif()

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} declarations REGEX "^(GO_)?TEST\\(")
    if(NOT declarations)
        message(FATAL_ERROR "${file} has no line that begins with TEST( or GO_TEST(")
    endif()
    foreach(declaration IN LISTS declarations)
        if(NOT declaration MATCHES "TEST\\(([A-Za-z0-9_]+)")
            message(FATAL_ERROR "${file}: the name must be on the line of: ${declaration}")
        endif()
        set(case ${CMAKE_MATCH_1})
        set(counts ${arg_PROCS})
        if(NOT counts OR declaration MATCHES "\\.procs")
            set(counts default)
        endif()
        set(settings ${arg_EACH_ENV})
        if(NOT settings)
            set(settings default)
        endif()
        foreach(count IN LISTS counts)
            foreach(setting IN LISTS settings)
                set(name ${suite}.${case})
                set(environment ${arg_ENV})
                if(NOT count STREQUAL "default")
                    string(APPEND name /procs=${count})
                    list(APPEND environment TREADLE_PROCS=${count})
                endif()
                if(NOT setting STREQUAL "default")
                    string(REGEX REPLACE "^TREADLE_DEBUG=" "" label "${setting}")
                    string(APPEND name /${label})
                    list(APPEND environment ${setting})
                endif()
                # Given a target's name, CMake puts CMAKE_CROSSCOMPILING_EMULATOR in front.
                _treadle_register(${name} "${arg_TIMEOUT}" "${environment}" ${target} ${case})
            endforeach()
        endforeach()
    endforeach()
endfunction()

# treadle_add_script_test(FILE [PROGRAMS targets...] [ARGS arguments...] [ENV NAME=value...]
#                         [TIMEOUT seconds])
#
# Registers an executable script, which gets the paths of the PROGRAMS and then the ARGS. It shows
# as skipped if one of the PROGRAMS is off, or was built for another machine.
function(treadle_add_script_test file)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "PROGRAMS;ARGS;ENV")
    _treadle_suite_name(suite ${file})
    set(command "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    foreach(program IN LISTS arg_PROGRAMS)
        if(NOT TARGET ${program} OR CMAKE_CROSSCOMPILING)
            _treadle_register(${suite} "" "" sh -c "exit 77")
            return()
        endif()
        list(APPEND command $<TARGET_FILE:${program}>)
    endforeach()
    _treadle_register(${suite} "${arg_TIMEOUT}" "${arg_ENV}" ${command} ${arg_ARGS})
endfunction()
