# An example in one file gets a line here. A larger one gets a folder with its own CMakeLists.txt.

treadle_add_example(blocked_readers)
treadle_add_example(checksum REQUIRES libcrypto)
treadle_add_example(hedged_requests)
treadle_add_example(lazy_primes LIBRARIES treadle::treadle_gc)
treadle_add_example(pipeline)
treadle_add_example(worker_pool)
treadle_add_example(chat SOURCES chat.c common/service.c)
treadle_add_example(proxy SOURCES proxy.c common/service.c)

treadle_add_subdirectories()
