/* A shared library that uses Treadle, for a host that has never heard of it. */
#ifndef TESTS_SYNC_PLUGIN_H
#define TESTS_SYNC_PLUGIN_H

typedef struct {
    int (*open)(void);          /* Returns a descriptor that is readable when there are answers. */
    int (*ask)(int number);     /* Starts to square a number. Any thread may call it. */
    int (*answer)(int *square); /* Returns 0 if there was one. */
    int (*close)(void);
} plugin_calls;

extern const plugin_calls plugin;

#endif
