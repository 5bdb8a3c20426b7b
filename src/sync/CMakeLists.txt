target_sources(treadle_objects PRIVATE
    chan.c
    mutex.c
    select.c
    waitgroup.c
)
