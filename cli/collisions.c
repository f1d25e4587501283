/* Makes sure that no output takes the place of another, or of an input. The checks sort shallow
 * copies of the jobs. */
#include "job.h"
#include "path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_outputs(const void *left, const void *right) {
    const job *a = left, *b = right;
    return a->output_kind != b->output_kind ? (int)a->output_kind - (int)b->output_kind
                                            : strcmp(a->output, b->output);
}

static int compare_identities(const void *left, const void *right) {
    const job *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static pel_status fail_collision(const job *first, const job *second) {
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "%s and %s would both be written to %s: rename one, or convert them apart",
                    first->input, second->input, second->output);
}

/* An image's output may have the name of a video's frame. */
static pel_status check_against_frames(const job *image, const job *sorted, size_t count) {
    const char *extension = extension_of(image->output), *mark = strrchr(image->output, '_');
    if (!mark || extension - mark <= FRAME_DIGITS ||
        mark + 1 + strspn(mark + 1, "0123456789") != extension)
        return PEL_OK;
    job key = {.output_kind = OUTPUT_FRAMES};
    PEL_TRY(
        format_path(&key.output, "%.*s%s", (int)(mark - image->output), image->output, extension));
    const job *video = bsearch(&key, sorted, count, sizeof key, compare_outputs);
    free(key.output);
    return video ? fail_collision(video, image) : PEL_OK;
}

static pel_status check_distinct(job *copies, size_t count) {
    qsort(copies, count, sizeof *copies, compare_outputs);
    for (size_t i = 1; i < count; i++)
        if (compare_outputs(&copies[i - 1], &copies[i]) == 0)
            return fail_collision(&copies[i - 1], &copies[i]);
    return PEL_OK;
}

static pel_status check_names(const job_list *jobs, job *copies) {
    memcpy(copies, jobs->items, jobs->count * sizeof *copies);
    PEL_TRY(check_distinct(copies, jobs->count));
    for (size_t i = 0; i < jobs->count; i++)
        if (copies[i].output_kind == OUTPUT_FILE)
            PEL_TRY(check_against_frames(&copies[i], copies, jobs->count));
    return PEL_OK;
}

/* Through symbolic links, different names can lead to one file. */
static pel_status check_links(const job_list *jobs, job *copies) {
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        copies[count] = jobs->items[i];
        copies[count].output = realpath(jobs->items[i].output, NULL);
        count += copies[count].output != NULL;
    }
    const pel_status status = check_distinct(copies, count);
    while (count > 0)
        free(copies[--count].output);
    return status;
}

/* An output may replace its own input, which is read first, but not another, usable or not. */
static pel_status check_inputs_survive(const job_list *jobs, job *copies) {
    const size_t total = jobs->count + jobs->dropped;
    memcpy(copies, jobs->items, total * sizeof *copies);
    qsort(copies, total, sizeof *copies, compare_identities);
    for (const job *next = jobs->items; next < jobs->items + jobs->count; next++) {
        struct stat status;
        if (next->output_kind != OUTPUT_FILE || stat(next->output, &status) != 0)
            continue;
        const job key = {.device = status.st_dev, .inode = status.st_ino};
        const job *victim = bsearch(&key, copies, total, sizeof key, compare_identities);
        if (victim && compare_identities(victim, next) != 0)
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "the result of %s would replace another input, %s: choose another "
                            "output folder",
                            next->input, victim->input);
    }
    return PEL_OK;
}

static pel_status check_all(const job_list *jobs, const char *folder, job *copies) {
    PEL_TRY(check_names(jobs, copies));
    if (access(folder, F_OK) != 0)
        return PEL_OK;
    PEL_TRY(check_links(jobs, copies));
    return check_inputs_survive(jobs, copies);
}

pel_status jobs_check_collisions(const job_list *jobs, const char *folder) {
    job *copies = calloc(jobs->count + jobs->dropped, sizeof *copies);
    const pel_status status = copies ? check_all(jobs, folder, copies) : fail_memory();
    free(copies);
    return status;
}
