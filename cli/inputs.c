/* Finds the inputs, and tells images from videos by their content. */
#include "path.h"
#include "report.h"
#include "threads.h"
#include "video.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 4096, FILES_PER_THREAD = 256 };

/* The folders on the way to the one being listed. */
typedef struct ancestor {
    struct stat status;
    const struct ancestor *parent;
} ancestor;

static bool is_among(const struct stat *folder, const ancestor *chain) {
    for (; chain; chain = chain->parent)
        if (chain->status.st_dev == folder->st_dev && chain->status.st_ino == folder->st_ino)
            return true;
    return false;
}

static pel_status reject(job_list *jobs, const char *path, const char *what, const char *why) {
    report("%s: %s: %s", path, what, why);
    jobs->failures++;
    return PEL_OK;
}

static pel_status add_job(job_list *jobs, const char *path, size_t name_offset, input_kind kind) {
    if (jobs->count == jobs->capacity) {
        const size_t capacity = 2 * jobs->capacity + 16;
        job *items = reallocarray(jobs->items, capacity, sizeof *items);
        if (!items)
            return fail_memory();
        jobs->items = items;
        jobs->capacity = capacity;
    }
    char *input = strdup(path);
    if (!input)
        return fail_memory();
    jobs->items[jobs->count] =
        (job){.input = input, .number = jobs->count, .name_offset = name_offset, .kind = kind};
    jobs->count++;
    return PEL_OK;
}

static pel_status add_folder(job_list *jobs, const char *path, size_t name_offset,
                             const ancestor *chain);

static pel_status add_entry(job_list *jobs, const char *path, unsigned char type,
                            size_t name_offset, const ancestor *chain) {
    ancestor entry = {.status.st_mode = S_IFREG, .parent = chain};
    if (type != DT_REG && stat(path, &entry.status) != 0)
        return reject(jobs, path, "cannot open", strerror(errno));
    if (S_ISREG(entry.status.st_mode))
        return add_job(jobs, path, name_offset, INPUT_UNUSABLE);
    if (!S_ISDIR(entry.status.st_mode))
        return reject(jobs, path, "not an image", "it is a pipe, a socket or a device");
    return is_among(&entry.status, chain) ? PEL_OK : add_folder(jobs, path, name_offset, &entry);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static pel_status add_folder(job_list *jobs, const char *path, size_t name_offset,
                             const ancestor *chain) {
    struct dirent **entries;
    const int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0)
        return reject(jobs, path, "cannot list the folder", strerror(errno));
    pel_status status = PEL_OK;
    for (int i = 0; i < count; i++) {
        char *inner = NULL;
        if (status == PEL_OK)
            status = format_path(&inner, "%s%s%s", path, slash_after(path), entries[i]->d_name);
        if (status == PEL_OK)
            status = add_entry(jobs, inner, entries[i]->d_type, name_offset, chain);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* `skipped` is the output folder, so that a second run does not take up the first one's results. */
static pel_status add_argument(job_list *jobs, const char *path, const ancestor *skipped) {
    ancestor input = {.parent = skipped};
    if (stat(path, &input.status) != 0)
        return reject(jobs, path, "cannot open", strerror(errno));
    if (!S_ISDIR(input.status.st_mode)) {
        /* A pipe can be read only once, so it is taken for an image unseen. */
        const bool is_pipe = S_ISFIFO(input.status.st_mode);
        return add_job(jobs, path, (size_t)(last_component(path) - path),
                       is_pipe ? INPUT_IMAGE : INPUT_UNUSABLE);
    }
    jobs->has_folder = true;
    const size_t seen = jobs->count + jobs->failures;
    PEL_TRY(add_folder(jobs, path, strlen(path) + strlen(slash_after(path)), &input));
    if (jobs->count + jobs->failures == seen)
        return reject(jobs, path, "nothing to read", "the folder holds no files");
    return PEL_OK;
}

static pel_status read_head(job *self, uint8_t head[HEAD_SIZE], size_t *size) {
    const int descriptor = open(self->input, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return pel_fail(PEL_ERROR_FILE, "cannot open: %s", strerror(errno));
    struct stat status;
    const ssize_t count = fstat(descriptor, &status) == 0 ? read(descriptor, head, HEAD_SIZE) : -1;
    const int cause = errno;
    close(descriptor);
    if (count < 0)
        return pel_fail(PEL_ERROR_FILE, "cannot read: %s", strerror(cause));
    *size = (size_t)count;
    self->input_size = (uint64_t)status.st_size;
    self->device = status.st_dev;
    self->inode = status.st_ino;
    return PEL_OK;
}

/* A GIF is read as a video, unless its name passes it off as an image of ours. */
static bool is_animation(const job *self, pel_bytes head) {
    pel_format named;
    return head.size > 4 && memcmp(head.data, "GIF8", 4) == 0 &&
           pel_format_from_path(self->input, &named) < 0;
}

static pel_status identify(job *self) {
    uint8_t bytes[HEAD_SIZE];
    pel_bytes head = {bytes, 0};
    PEL_TRY(read_head(self, bytes, &head.size));
    const pel_status status = is_animation(self, head)
                                  ? PEL_ERROR_DATA
                                  : pel_format_from_bytes(head, &self->input_format);
    if (status == PEL_OK) {
        self->kind = INPUT_IMAGE;
        return PEL_OK;
    }
    if (status != PEL_ERROR_DATA || self->input_size == 0)
        return status;
    if (video_probe(self->input) < 0)
        return pel_fail(status, "not an image, and no video either: %s",
                        without_path(pel_last_error(), self->input));
    self->kind = INPUT_VIDEO;
    return PEL_OK;
}

typedef struct survey {
    job_list *jobs;
    atomic_size_t next;
} survey;

static void *identify_all(void *context) {
    survey *self = context;
    for (size_t i; (i = self->next++) < self->jobs->count;) {
        job *next = &self->jobs->items[i];
        const pel_status status = next->kind == INPUT_UNUSABLE ? identify(next) : PEL_OK;
        report_status(next->input, status, pel_last_error());
    }
    return NULL;
}

pel_status jobs_find(job_list *jobs, const arguments *args) {
    ancestor output = {0};
    const bool has_output = args->output && stat(args->output, &output.status) == 0;
    for (size_t i = 0; i < args->input_count; i++)
        PEL_TRY(add_argument(jobs, args->inputs[i], has_output ? &output : NULL));
    const size_t threads = (size_t)count_threads(args);
    run_threads((int)PEL_MIN(threads, PEL_CEIL_DIV(jobs->count, FILES_PER_THREAD)), identify_all,
                &(survey){.jobs = jobs});
    jobs_drop_unusable(jobs);
    return PEL_OK;
}

void jobs_drop_unusable(job_list *jobs) {
    size_t kept = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const job next = jobs->items[i];
        if (next.kind == INPUT_UNUSABLE)
            continue;
        jobs->items[i] = jobs->items[kept];
        jobs->items[kept++] = next;
    }
    jobs->failures += jobs->count - kept;
    jobs->dropped += jobs->count - kept;
    jobs->count = kept;
}

void jobs_free(job_list *jobs) {
    for (size_t i = 0; i < jobs->count + jobs->dropped; i++) {
        free(jobs->items[i].input);
        free(jobs->items[i].output);
    }
    free(jobs->items);
    *jobs = (job_list){0};
}
