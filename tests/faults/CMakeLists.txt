treadle_add_test(nth_call.c WHITE_BOX ENV TREADLE_PROCS=2 TIMEOUT 180 SOURCES errands.c injector.c)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c)
file(STRINGS injector.c wrappers REGEX "^WRAP\\(")
list(TRANSFORM wrappers REPLACE "^WRAP\\(([a-z0-9_]+),.*" "LINKER:--wrap=\\1")
target_link_options(test_faults_nth_call PRIVATE ${wrappers})
