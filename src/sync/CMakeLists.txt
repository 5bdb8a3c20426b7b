target_sources(treadle_objects PRIVATE
    cancel.c
    cancel_hook.c
    chan.c
    chan_fd.c
    cond.c
    group.c
    local.c
    mutex.c
    once.c
    rwlock.c
    select.c
    semaphore.c
    timer.c
    waitgroup.c
)
