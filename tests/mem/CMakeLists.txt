# The default guards are those of madvise, if the kernel has them.
set(guards default TREADLE_DEBUG=guard=mprotect)
treadle_add_test(overflow.c EACH_ENV ${guards} SOURCES unprobed_frame.c)
treadle_add_test(stacks.c EACH_ENV ${guards} LIBRARIES ${CMAKE_DL_LIBS})
set_source_files_properties(unprobed_frame.c PROPERTIES COMPILE_OPTIONS -fno-stack-clash-protection)
