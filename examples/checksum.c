/* checksum [PATH...]: the SHA-256 of every file under each path, in sha256sum's format.
 *
 *     walker --+--> to_hash ---> hashers: plain open() and read(), as many as keep a disk busy
 *              +--> to_print --> main: prints in the walker's order, as each job is done
 *
 * Nothing here tells Treadle that a call may block. Both channels are bounded, so memory does not
 * grow with the tree. Like find(1), it visits only regular files and follows no link below a PATH.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <treadle.h>

enum { HASHERS_PER_P = 4, MAX_HASHERS = 64, JOBS_AHEAD = 1024 };

typedef struct {
    int error; /* An errno value, or 0 if there is a digest. */
    unsigned char digest[SHA256_DIGEST_LENGTH];
    treadle_waitgroup done;
    char path[];
} job;

static treadle_chan *to_hash;
static treadle_chan *to_print;

static _Noreturn void fail(const char *why) {
    fprintf(stderr, "checksum: %s\n", why);
    _exit(EXIT_FAILURE);
}

static void require(bool ok, const char *otherwise) {
    if (!ok)
        fail(otherwise);
}

static int hash_file(const char *path, unsigned char *digest) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    require(hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL), "OpenSSL cannot start a hash");

    char buffer[64 * 1024];
    ssize_t got = 0;
    while ((got = read(fd, buffer, sizeof buffer)) > 0)
        require(EVP_DigestUpdate(hash, buffer, (size_t)got), "OpenSSL cannot hash");
    int error = got < 0 ? errno : 0;

    require(EVP_DigestFinal_ex(hash, digest, NULL), "OpenSSL cannot finish a hash");
    EVP_MD_CTX_free(hash);
    close(fd);
    return error;
}

static void hasher(void *unused) {
    (void)unused;
    for (job *next; treadle_chan_recv(to_hash, &next, TREADLE_FOREVER) == 0;) {
        next->error = hash_file(next->path, next->digest);
        treadle_waitgroup_done(&next->done);
    }
}

/* Queues a file, or with `error` the report of one that cannot be reached. */
static void submit(const char *path, int error) {
    job *next = malloc(sizeof *next + strlen(path) + 1);
    if (!next)
        fail("out of memory");
    *next = (job){.error = error};
    memcpy(next->path, path, strlen(path) + 1);
    if (!error) {
        treadle_waitgroup_add(&next->done, 1);
        treadle_chan_send(to_hash, &next, TREADLE_FOREVER);
    }
    treadle_chan_send(to_print, &next, TREADLE_FOREVER);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void walk(const char *path, bool named_by_user) {
    struct stat info;
    if ((named_by_user ? stat(path, &info) : lstat(path, &info)) != 0) {
        submit(path, errno);
        return;
    }
    if (!S_ISDIR(info.st_mode)) {
        if (S_ISREG(info.st_mode) || named_by_user)
            submit(path, 0);
        return;
    }

    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_child, alphasort);
    if (count < 0)
        submit(path, errno);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *child = NULL;
        require(asprintf(&child, "%s%s%s", path, slash, entries[i]->d_name) >= 0, "out of memory");
        walk(child, false);
        free(child);
        free(entries[i]);
    }
    free(entries);
}

static void walker(void *arg) {
    char **paths = arg;
    if (!*paths)
        walk(".", true);
    for (; *paths; paths++)
        walk(*paths, true);
    treadle_chan_close(to_hash);
    treadle_chan_close(to_print);
}

/* sha256sum's escapes keep any name on one line. */
static void print_name(const char *name, FILE *stream) {
    for (; *name; name++) {
        if (*name == '\n')
            fputs("\\n", stream);
        else if (*name == '\r')
            fputs("\\r", stream);
        else if (*name == '\\')
            fputs("\\\\", stream);
        else
            putc(*name, stream);
    }
}

static void print(const job *done) {
    if (done->error) {
        fputs("checksum: ", stderr);
        print_name(done->path, stderr);
        fprintf(stderr, ": %s\n", strerror(done->error));
        return;
    }
    if (strpbrk(done->path, "\n\r\\"))
        putchar('\\');
    for (size_t i = 0; i < sizeof done->digest; i++)
        printf("%02x", done->digest[i]);
    fputs("  ", stdout);
    print_name(done->path, stdout);
    putchar('\n');
}

static int print_all(void *unused) {
    (void)unused;
    int status = EXIT_SUCCESS;
    for (job *next; treadle_chan_recv(to_print, &next, TREADLE_FOREVER) == 0;) {
        treadle_waitgroup_wait(&next->done, TREADLE_FOREVER);
        print(next);
        require(!ferror(stdout), "cannot write the output");
        if (next->error)
            status = EXIT_FAILURE;
        free(next);
    }
    require(fflush(stdout) == 0, "cannot write the output");
    return status;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--help") == 0) {
        puts("usage: checksum [PATH...]\nPrints the SHA-256 of every file under each PATH, or "
             "\".\".");
        return EXIT_SUCCESS;
    }
    to_hash = treadle_chan_new(sizeof(job *), JOBS_AHEAD);
    to_print = treadle_chan_new(sizeof(job *), JOBS_AHEAD);
    require(to_hash && to_print, "out of memory");

    int result = treadle_go(walker, argv + 1);
    for (int i = 0; result == 0 && i < HASHERS_PER_P * treadle_procs() && i < MAX_HASHERS; i++)
        result = treadle_go(hasher, NULL);
    if (result == 0)
        result = treadle_run(print_all, NULL);
    require(result >= 0, strerror(-result));

    treadle_shutdown(TREADLE_FOREVER);
    treadle_chan_release(to_hash);
    treadle_chan_release(to_print);
    return result;
}
