# From the bottom layer up.
add_subdirectory(arch)
add_subdirectory(os)
add_subdirectory(mem)
add_subdirectory(sched)
add_subdirectory(sync)
add_subdirectory(io)
add_subdirectory(tls)
