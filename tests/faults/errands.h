/* Small uses of each part of the API, which cope with any call failing. */
#ifndef TESTS_FAULTS_ERRANDS_H
#define TESTS_FAULTS_ERRANDS_H

/* Each returns 0 or its first error, checks that whatever was accepted got done, and cleans up. The
 * list ends with NULL. */
extern int (*const errands[])(void *unused);

#endif
