/* Telling a stack overflow from any other fault. */
#ifndef TREADLE_SCHED_OVERFLOW_H
#define TREADLE_SCHED_OVERFLOW_H

void treadle__overflow_install(void);
void treadle__overflow_uninstall(void);

#endif
