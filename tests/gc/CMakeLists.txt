set(needs LIBRARIES treadle::treadle_gc SOURCES objects.c)
treadle_add_test(roots.c ${needs} PROCS 1 2 8 ENV TREADLE_DEBUG=slice=200)
treadle_add_test(collections.c ${needs})
treadle_add_script_test(example_test.py PROGRAMS example_lazy_primes)
