/* Stands between the library and the system: counts the host memory, device memory, threads,
 * streams and events that it holds, and refuses them on request. Faults.cmake does the wiring, so
 * the library itself has no hooks. */
#ifndef TESTS_FAULTS_FAULTS_H
#define TESTS_FAULTS_FAULTS_H

#include <stdbool.h>

/* Grants this many more requests and refuses the next; with `persistent`, all later ones too. */
void faults_arm(long granted, bool persistent);

/* Says whether any request was refused. */
bool faults_disarm(void);

/* Resources granted and not yet returned. */
long faults_held(void);

#endif
