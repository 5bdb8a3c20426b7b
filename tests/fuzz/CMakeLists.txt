# Each file here is a libFuzzer target, which .ci/steps/50-fuzz builds and runs. Other builds only
# compile them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
        add_executable(fuzz_${name} ${source})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${source})
    endif()
    target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
    target_link_libraries(fuzz_${name} PRIVATE treadle::treadle_static)
endforeach()
