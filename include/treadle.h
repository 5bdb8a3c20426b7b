/** @file
 * Treadle: goroutines for C. This header includes the whole core API; treadle/base.h states its
 * conventions.
 */
#ifndef TREADLE_H
#define TREADLE_H

#include <treadle/base.h>
#include <treadle/buffer.h>
#include <treadle/chan.h>
#include <treadle/collector.h>
#include <treadle/explore.h>
#include <treadle/goroutine.h>
#include <treadle/group.h>
#include <treadle/inspect.h>
#include <treadle/io.h>
#include <treadle/local.h>
#include <treadle/net.h>
#include <treadle/process.h>
#include <treadle/sched.h>
#include <treadle/signal.h>
#include <treadle/stream.h>
#include <treadle/sync.h>
#include <treadle/time.h>
#include <treadle/timer.h>
#include <treadle/typed_chan.h>

#endif
