target_sources(treadle_objects PRIVATE
    clock.c
    cpus.c
    descriptor.c
    epoll.c
    errno.c
    file.c
    heap.c
    lock.c
    memory.c
    note.c
    process.c
    report.c
    sanitizer.c
    signal.c
    socket.c
    thread.c
)
