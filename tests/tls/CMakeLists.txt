# The tests of the examples use the certificates too.
set(certificates "${PROJECT_BINARY_DIR}/tests/certificates")
find_program(OPENSSL_PROGRAM openssl)
if(OPENSSL_PROGRAM)
    add_custom_command(OUTPUT "${certificates}/server.pem"
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/make-certificates" "${certificates}"
        DEPENDS make-certificates)
    add_custom_target(test_certificates ALL DEPENDS "${certificates}/server.pem")
endif()

add_compile_definitions(CERTIFICATES="${certificates}/")
treadle_add_test(handshake.c SOURCES pair.c ../support/loopback.c LIBRARIES treadle::treadle_tls)
treadle_add_test(stream.c SOURCES pair.c ../support/loopback.c LIBRARIES treadle::treadle_tls PROCS 1 4)
treadle_add_test(s_server.c SOURCES pair.c ../support/loopback.c LIBRARIES treadle::treadle_tls)
