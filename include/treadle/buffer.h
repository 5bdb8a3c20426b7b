/** @file
 * Buffered reading and writing, and copying.
 *
 * A reader or writer is for one goroutine at a time, and does not own its handle. A time-out or a
 * cancellation loses nothing: the call may be made again.
 */
#ifndef TREADLE_BUFFER_H
#define TREADLE_BUFFER_H

#include <treadle/io.h>

/** A buffer of bytes that have been read from a handle, but not yet consumed. */
typedef struct treadle_reader treadle_reader;

/** Makes a reader. Never waits.
 * @param io A handle on a stream of bytes. From a packet socket, a packet that exceeds the buffer's
 * free room is lost, with `-EMSGSIZE`.
 * @param capacity The size of the buffer, and so of the longest line with its ending; 0 for 4 KiB.
 * @return A reader that the caller must free, or NULL if there is no memory.
 */
TREADLE_API treadle_reader *treadle_reader_new(treadle_io io, size_t capacity);

/** Frees a reader and what it has buffered. The handle stays open. Never waits.
 * @param reader The reader, or NULL.
 */
TREADLE_API void treadle_reader_free(treadle_reader *reader);

/** Reads what there is, waiting until there is something.
 * @param reader The reader.
 * @param buf Where to put the bytes.
 * @param n The most to read.
 * @param deadline When to give up.
 * @return As treadle_read().
 */
TREADLE_API ssize_t treadle_reader_read(treadle_reader *reader, void *buf, size_t n,
                                        treadle_deadline deadline);

/** Reads an exact number of bytes, waiting for them all.
 *
 * If `n` is within the capacity, a failed call consumes nothing. Otherwise it consumes `*got`.
 * @param reader The reader.
 * @param buf Where to put the bytes.
 * @param n How many to read.
 * @param got NULL, or gets the number that were consumed, on failure too.
 * @param deadline When to give up.
 * @return 0; `-ENODATA` if the stream ended before the first byte, `-EPROTO` if it ended after it;
 * or an error of treadle_read().
 */
TREADLE_API int treadle_reader_exact(treadle_reader *reader, void *buf, size_t n, size_t *got,
                                     treadle_deadline deadline);

/** Reads a line, waiting for its end. The last line of a stream need not have an ending.
 * @param reader The reader.
 * @param line Gets the line as a string, without its LF or CR LF. It lies in the buffer, and lasts
 * until the next call on the reader.
 * @param deadline When to give up.
 * @return Its length; `-ENODATA` at the end of the stream; `-EMSGSIZE` if the buffer has filled
 * with no ending; or an error of treadle_read(). A failed call consumes nothing.
 */
TREADLE_API ssize_t treadle_reader_line(treadle_reader *reader, char **line,
                                        treadle_deadline deadline);

/** Reads up to and including a delimiter, waiting for it.
 * @param reader The reader.
 * @param delimiter The byte to look for.
 * @param data Gets the bytes, which are not terminated. They last until the next call on the
 * reader.
 * @param deadline When to give up.
 * @return Their number; `-EPROTO` if the stream ends with bytes but no delimiter; or an error of
 * treadle_reader_line(). A failed call consumes nothing.
 */
TREADLE_API ssize_t treadle_reader_until(treadle_reader *reader, char delimiter, const char **data,
                                         treadle_deadline deadline);

/** Shows the buffered bytes without consuming them, waiting until there are enough.
 * @param reader The reader.
 * @param n The least to show. With 0 the call never waits.
 * @param data Gets the bytes, which last until the next call on the reader that can wait.
 * @param deadline When to give up.
 * @return How many are buffered, at least `n`; `-EMSGSIZE` if `n` exceeds the capacity; or an error
 * of treadle_reader_exact().
 */
TREADLE_API ssize_t treadle_reader_peek(treadle_reader *reader, size_t n, const char **data,
                                        treadle_deadline deadline);

/** Consumes bytes that are already buffered. Never waits.
 * @param reader The reader.
 * @param n The most to consume.
 * @return How many it consumed.
 */
TREADLE_API size_t treadle_reader_skip(treadle_reader *reader, size_t n);

/** Copies from a reader to a handle, waiting for both. What is not written stays in the reader.
 * @param reader The reader.
 * @param to The handle.
 * @param limit The most bytes to copy, or `UINT64_MAX`.
 * @param copied NULL, or gets the number that were copied, on failure too.
 * @param deadline When to give up, even if bytes are still flowing.
 * @return 0 at the limit or the end of the stream, or an error of treadle_read() or
 * treadle_write().
 */
TREADLE_API int treadle_reader_copy(treadle_reader *reader, treadle_io to, uint64_t limit,
                                    uint64_t *copied, treadle_deadline deadline);

/** Copies from one handle to another until the end of the stream, waiting for both.
 *
 * A copy that fails while writing drops what it had read. To resume one, use treadle_reader_copy().
 * @param to Where to write. It is not closed.
 * @param from Where to read.
 * @param copied NULL, or gets the number of bytes that were written, on failure too.
 * @param deadline When to give up, even if bytes are still flowing.
 * @return 0, `-ENOMEM`, or an error of treadle_read() or treadle_write().
 */
TREADLE_API int treadle_copy(treadle_io to, treadle_io from, uint64_t *copied,
                             treadle_deadline deadline);

/** A buffer of bytes that are yet to be written to a handle. */
typedef struct treadle_writer treadle_writer;

/** Makes a writer. Never waits.
 * @param io The handle.
 * @param capacity The size of the buffer; 0 for 4 KiB.
 * @return A writer that the caller must flush and free, or NULL if there is no memory.
 */
TREADLE_API treadle_writer *treadle_writer_new(treadle_io io, size_t capacity);

/** Frees a writer without flushing it. The handle stays open. Never waits.
 * @param writer The writer, or NULL.
 */
TREADLE_API void treadle_writer_free(treadle_writer *writer);

/** Adds bytes to the buffer. If they do not fit, it writes, and waits for room.
 *
 * If `n` is within the capacity, a failed call takes none of them. Otherwise it takes `*taken`.
 * @param writer The writer.
 * @param buf The bytes.
 * @param n How many there are.
 * @param taken NULL, or gets the number that were buffered or written, on failure too.
 * @param deadline When to give up.
 * @return As treadle_write().
 */
TREADLE_API int treadle_writer_write(treadle_writer *writer, const void *buf, size_t n,
                                     size_t *taken, treadle_deadline deadline);

/** Adds formatted text to the buffer. If it does not fit, this flushes first, and waits for room.
 *
 * A failed call takes none of the text. The buffer grows to hold text that exceeds its capacity.
 * @param writer The writer.
 * @param deadline When to give up.
 * @param format As for printf().
 * @param ... Likewise.
 * @return 0, `-ENOMEM`, `-EINVAL` if the text cannot be formatted, or an error of treadle_write().
 */
TREADLE_API int treadle_writer_printf(treadle_writer *writer, treadle_deadline deadline,
                                      const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** Writes all that is buffered, waiting for room. What is not written stays buffered.
 * @param writer The writer.
 * @param deadline When to give up.
 * @return As treadle_write().
 */
TREADLE_API int treadle_writer_flush(treadle_writer *writer, treadle_deadline deadline);

/** Counts the bytes that await a flush. Never waits.
 * @param writer The writer.
 * @return The count.
 */
TREADLE_API size_t treadle_writer_buffered(const treadle_writer *writer);

#endif
