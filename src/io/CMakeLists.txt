target_sources(treadle_objects PRIVATE
    address.c
    adopt.c
    control.c
    dial.c
    handle.c
    listen.c
    memory_pair.c
    process.c
    reader.c
    resolve.c
    signal.c
    sockets.c
    table.c
    transfer.c
    wait_fd.c
    writer.c
)
