# The experiments of docs/scheduler.md.
foreach(experiment procs queues stealing handoff preemption thread_limit)
    treadle_add_example(experiment_${experiment} SOURCES ${experiment}.c experiment.c)
endforeach()
