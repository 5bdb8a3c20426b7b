target_sources(treadle_objects PRIVATE
    clock.c
    cpus.c
    epoll.c
    errno.c
    file.c
    lock.c
    memory.c
    note.c
    report.c
    signal.c
    thread.c
)
