target_sources(treadle_objects PRIVATE
    census.c
    digest.c
    dump.c
    hooks.c
    schedtrace.c
    stats.c
    symbols.c
    text.c
    timeline.c
    trace.c
    unwind.c
)
target_compile_definitions(treadle_objects PRIVATE HAS_UNWINDER=$<BOOL:${TREADLE_HAS_UNWINDER}>)
