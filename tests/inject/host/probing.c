// Looks for the waits that glibc 2.30 added, in each way that a portable program may.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define PROBE(name)                                                                          \
  extern int name(void) __attribute__((weak));                                               \
  printf(#name " %d %d %d %d %d\n", (name) != NULL, dlsym(RTLD_DEFAULT, #name) != NULL,      \
         dlsym(RTLD_NEXT, #name) != NULL, dlvsym(RTLD_DEFAULT, #name, "GLIBC_2.30") != NULL, \
         dlvsym(RTLD_DEFAULT, #name, "GLIBC_2.34") != NULL)

int main(void) {
  PROBE(pthread_cond_clockwait);
  PROBE(pthread_mutex_clocklock);
  PROBE(sem_clockwait);
  return usleep(1000);
}
