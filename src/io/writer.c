/* Files that appear whole or not at all.
 *
 * The bytes go to a file with no name, which the system removes by itself if the process dies.
 * Where the file system has no such files, they go to a hidden one beside the target.
 *
 * Some files can be written but not replaced: one that is mounted into a container, one in a folder
 * that is closed to us, and one whose owner a new file would lose. Those are rewritten at the
 * commit, from the finished bytes. */
#include "io/path.h"

#include <isopel/io.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { HIDDEN_NAME_SIZE = 64, MAX_ATTEMPTS = 1000, MAX_LINKS = 40 };

struct pel_writer {
    int descriptor;
    bool direct;     /* a device or a pipe */
    bool rewrites;   /* the old file stays, and the finished bytes are copied into it */
    bool has_hidden; /* `hidden` exists, and is ours to remove */
    bool finished;   /* committed, or spoilt by a failed write */
    uint64_t size;
    char path[PATH_MAX];   /* as given, for messages */
    char target[PATH_MAX]; /* with a symbolic link followed */
    char hidden[PATH_MAX + HIDDEN_NAME_SIZE];
};

/* With its final slash; 0 for the working folder. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static int link_descriptor(int descriptor, const char *name) {
    char source[32];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Gives the open file a hidden name, or opens a new file under one. Sets errno if it fails. */
static bool take_hidden_name(pel_writer *writer) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS && !writer->has_hidden; attempt++) {
        (void)snprintf(writer->hidden, sizeof writer->hidden, "%.*s.isopel-%d-%d.part",
                       folder_length(writer->target), writer->target, (int)gettid(), attempt);
        if (writer->descriptor >= 0) {
            writer->has_hidden = link_descriptor(writer->descriptor, writer->hidden) == 0;
        } else {
            writer->descriptor = open(writer->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            writer->has_hidden = writer->descriptor >= 0;
        }
        if (!writer->has_hidden && errno != EEXIST)
            break;
    }
    return writer->has_hidden;
}

static bool open_temporary(pel_writer *writer) {
    char folder[PATH_MAX + 1];
    (void)snprintf(folder, sizeof folder, "%.*s.", folder_length(writer->target), writer->target);
    if (access("/proc/self/fd", F_OK) == 0) /* needed for naming the file later */
        writer->descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    return writer->descriptor >= 0 || take_hidden_name(writer);
}

/* Follows symbolic links by hand, since the last may lead to a file that is yet to be made. */
static bool follow_links(pel_writer *writer) {
    char link[PATH_MAX];
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        const ssize_t length = readlink(writer->target, link, sizeof link);
        if (length <= 0)
            return true;
        const size_t kept = link[0] == '/' ? 0 : (size_t)folder_length(writer->target);
        errno = ENAMETOOLONG;
        if (kept + (size_t)length >= PATH_MAX)
            return false;
        memcpy(writer->target + kept, link, (size_t)length);
        writer->target[kept + (size_t)length] = '\0';
    }
    errno = ELOOP;
    return false;
}

/* Tags, ratings and access lists. Not every file system has them, and not all are ours to set. */
static void copy_attributes(const char *old, int descriptor) {
    char names[4096], value[1 << 16];
    const ssize_t end = listxattr(old, names, sizeof names);
    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1) {
        const ssize_t size = getxattr(old, names + at, value, sizeof value);
        if (size >= 0 && strcmp(names + at, "security.capability") != 0)
            (void)fsetxattr(descriptor, names + at, value, (size_t)size, 0);
    }
}

/* Holds the bytes until they are copied into the old file. */
static bool open_spool(pel_writer *writer) {
    const char *folder = secure_getenv("TMPDIR");
    (void)snprintf(writer->hidden, sizeof writer->hidden, "%s/.isopel-XXXXXX",
                   folder ? folder : P_tmpdir);
    writer->descriptor = mkostemp(writer->hidden, O_CLOEXEC);
    return writer->descriptor >= 0 && unlink(writer->hidden) == 0;
}

/* Sets errno if it fails. */
static bool open_output(pel_writer *writer) {
    struct stat old;
    if (stat(writer->path, &old) != 0)
        return errno == ENOENT && follow_links(writer) && open_temporary(writer);
    if (!S_ISREG(old.st_mode)) {
        writer->direct = true;
        writer->descriptor = open(writer->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return writer->descriptor >= 0;
    }
    /* Renaming alone would replace a write-protected file. */
    if (access(writer->path, W_OK) != 0 || !follow_links(writer))
        return false;
    if (!open_temporary(writer)) {
        writer->rewrites = errno == EACCES || errno == EROFS || errno == EPERM;
        return writer->rewrites && open_spool(writer);
    }
    /* Only root may give a file away. Some file systems have neither owners nor modes. */
    writer->rewrites = fchown(writer->descriptor, old.st_uid, old.st_gid) != 0 && errno == EPERM;
    (void)fchmod(writer->descriptor, old.st_mode & 0777);
    copy_attributes(writer->target, writer->descriptor);
    return true;
}

pel_status pel_writer_create(pel_writer **writer, const char *path) {
    if (!writer)
        return pel_fail(PEL_ERROR_ARGUMENT, "writer is NULL");
    *writer = NULL;
    if (!path || !*path)
        return pel_fail(PEL_ERROR_ARGUMENT, "path is %s", path ? "empty" : "NULL");
    const size_t length = strlen(path);
    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return pel_fail_errno(path, "create");
    }
    pel_writer *created = calloc(1, sizeof *created);
    if (!created)
        return pel_blame_path(path, pel_fail(PEL_ERROR_MEMORY, "out of host memory for a writer"));
    created->descriptor = -1;
    memcpy(created->path, path, length + 1);
    memcpy(created->target, path, length + 1);
    const pel_status status = open_output(created) ? PEL_OK : pel_fail_errno(path, "create");
    if (status < 0)
        pel_writer_destroy(&created);
    *writer = created;
    return status;
}

void pel_writer_destroy(pel_writer **writer) {
    if (!writer || !*writer)
        return;
    if ((*writer)->descriptor >= 0)
        close((*writer)->descriptor);
    if ((*writer)->has_hidden)
        unlink((*writer)->hidden);
    free(*writer);
    *writer = NULL;
}

static pel_status check_open(const pel_writer *writer) {
    if (!writer)
        return pel_fail(PEL_ERROR_ARGUMENT, "writer is NULL");
    if (writer->finished)
        return pel_fail(PEL_ERROR_ARGUMENT, "writer was committed or has failed: destroy it");
    return PEL_OK;
}

/* A negative offset stands for the end. */
static pel_status write_all(pel_writer *writer, off_t offset, pel_bytes bytes) {
    if (!bytes.data && bytes.size)
        return pel_fail(PEL_ERROR_ARGUMENT, "bytes.data is NULL, but its size is %zu", bytes.size);
    for (size_t done = 0; done < bytes.size;) {
        const uint8_t *next = (const uint8_t *)bytes.data + done;
        const size_t left = bytes.size - done;
        const ssize_t count = offset < 0
                                  ? write(writer->descriptor, next, left)
                                  : pwrite(writer->descriptor, next, left, offset + (off_t)done);
        if (count < 0 && errno != EINTR) {
            writer->finished = true;
            return pel_fail_errno(writer->path, "write");
        }
        done += (size_t)PEL_MAX(count, 0);
    }
    return PEL_OK;
}

pel_status pel_writer_append(pel_writer *writer, pel_bytes bytes) {
    PEL_TRY(check_open(writer));
    PEL_TRY(write_all(writer, -1, bytes));
    writer->size += bytes.size;
    return PEL_OK;
}

pel_status pel_writer_overwrite(pel_writer *writer, uint64_t offset, pel_bytes bytes) {
    PEL_TRY(check_open(writer));
    if (offset > writer->size || bytes.size > writer->size - offset)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%zu bytes at offset %zu reach beyond the %zu written: append instead",
                        bytes.size, (size_t)offset, (size_t)writer->size);
    return write_all(writer, (off_t)offset, bytes);
}

/* The room is taken first, so that a full disk leaves the old contents. Sets errno if it fails. */
static bool copy_into(int target, const pel_writer *writer) {
    const off_t size = (off_t)writer->size;
    if (size > 0 && fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
        return false;
    for (off_t done = 0; done < size;)
        if (sendfile(target, writer->descriptor, &done, (size_t)(size - done)) <= 0 &&
            errno != EINTR)
            return false;
    return ftruncate(target, size) == 0;
}

static bool rewrite(const pel_writer *writer) {
    const int target = open(writer->target, O_WRONLY | O_CLOEXEC);
    if (target < 0)
        return false;
    const bool copied = copy_into(target, writer);
    const int cause = errno;
    const bool closed = close(target) == 0;
    if (!copied)
        errno = cause;
    return copied && closed;
}

/* Sets errno if it fails. */
static bool publish(pel_writer *writer) {
    if (writer->rewrites)
        return rewrite(writer);
    if (!writer->has_hidden) {
        if (link_descriptor(writer->descriptor, writer->target) == 0)
            return true;
        if (errno != EEXIST || !take_hidden_name(writer)) /* only a rename replaces a file */
            return false;
    }
    /* A network file system reports a full disk only when a descriptor is closed. */
    const int duplicate = fcntl(writer->descriptor, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0 || close(duplicate) != 0)
        return false;
    if (rename(writer->hidden, writer->target) != 0)
        return (errno == EBUSY || errno == EXDEV || errno == EPERM) && rewrite(writer);
    writer->has_hidden = false;
    return true;
}

pel_status pel_writer_commit(pel_writer *writer) {
    PEL_TRY(check_open(writer));
    writer->finished = true;
    return writer->direct || publish(writer) ? PEL_OK : pel_fail_errno(writer->path, "write");
}

pel_status pel_write_file(const char *path, pel_bytes contents) {
    pel_writer *writer;
    PEL_TRY(pel_writer_create(&writer, path));
    pel_status status = pel_writer_append(writer, contents);
    if (status == PEL_OK)
        status = pel_writer_commit(writer);
    pel_writer_destroy(&writer);
    return status;
}
