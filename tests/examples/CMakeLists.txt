set(environment PYTHONDONTWRITEBYTECODE=1 "CERTIFICATES=${PROJECT_BINARY_DIR}/tests/certificates")
foreach(example blocking_libraries chat http_server proxy)
    treadle_add_script_test(${example}_test.py
        PROGRAMS example_${example} ENV ${environment} TIMEOUT 120)
endforeach()
