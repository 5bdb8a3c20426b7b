# Objects, so that each test chooses between the static and the shared Treadle.
add_library(test_support OBJECT assertions.c child.c faults.c main.c process.c workloads.c)
target_include_directories(test_support PUBLIC
    "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(test_support PUBLIC PkgConfig::cmocka)
