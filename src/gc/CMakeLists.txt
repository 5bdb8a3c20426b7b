treadle_add_addon(gc
    DESCRIPTION "Garbage collection for Treadle, on the Boehm collector"
    REQUIRES bdw-gc
    PACKAGE libgc-dev
    SOURCES boehm.c)
