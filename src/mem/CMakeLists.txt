target_sources(treadle_objects PRIVATE
    guard.c
    mcache.c
    stack.c
)
