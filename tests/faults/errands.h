/* Small uses of each part of the API, which cope with any call failing. */
#ifndef TESTS_FAULTS_ERRANDS_H
#define TESTS_FAULTS_ERRANDS_H

/* Each checks that whatever was accepted got done, and cleans up. It may fail only with the errno
 * value `excusable`. Returns how many did. */
int run_errands(int excusable);

#endif
