/* Flushing the program's stdio streams, when no thread will use them again. */
#ifndef TREADLE_OS_STREAMS_H
#define TREADLE_OS_STREAMS_H

/* Not exit(), whose handlers might wait. It ignores the streams' locks, which a stuck thread may
 * hold, and gives up on a stream that does not take its data. */
_Noreturn void treadle__os_flush_and_exit(int status);

#endif
