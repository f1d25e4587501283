/* isopel-bench: runs the chosen cases in a worker process, and replaces a worker that dies. */
#include "bench.h"

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CASES = 128, MAX_GPU_THREADS = 16 };

static const bench_case *const families[] = {
    bench_decode_cases, bench_encode_cases, bench_pipeline_cases, bench_operation_cases,
#if BENCH_HAS_VIDEO
    bench_video_cases,
#endif
    bench_cpu_cases,    bench_study_cases,
};

static const char usage[] =
    "usage: isopel-bench FOLDER [CASE...] [OPTION...]\n"
    "\n"
    "Times isopel beside its peers. FOLDER holds JPEGs, itself or in web/. Its hd.jpg, 12mp.jpg\n"
    "and hd_progressive.jpg are used if it has them, and else made from those JPEGs.\n"
    "A CASE is the start of a name, such as decode/ or resize/area. Default: all.\n"
    "\n"
    "  --json FILE    write the results there too\n"
    "  --device NAME  auto, cpu, cuda or cuda:N\n"
    "  --skip CASE    leave these out\n"
    "  --ours-only    time no peer\n"
    "  --odd          make every width and height odd\n"
    "  --unaligned    give images pitches and addresses off any boundary\n"
    "  --exhaustive   time every set-up of nvJPEG, hopeless ones too\n"
    "  --quick-peer   time only its likeliest set-up, and say so in the results\n"
    "  --verbose      print the time of each of those set-ups\n"
    "  --small        tiny sizes and single runs, to try the benchmark itself\n"
    "  --timeout N    seconds after which a case counts as hung (300)\n"
    "  --list         print the cases' names\n";

typedef struct plan {
    bench_settings settings;
    const bench_case *cases[MAX_CASES];
    size_t count;
    unsigned timeout;
    bool list;
} plan;

/* What outlives a worker. */
typedef struct progress {
    bench_machine machine;
    size_t next;
    bench_result results[MAX_CASES];
} progress;

static _Noreturn void refuse(const char *message, const char *value) {
    fprintf(stderr, "isopel-bench: %s%s; see --help\n", message, value);
    exit(2);
}

static bool starts_with_any(const char *name, char *const *prefixes, int count) {
    for (int i = 0; i < count; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static void choose_cases(plan *p, char *const *wanted, int wanted_count, char *const *skipped,
                         int skipped_count) {
    for (size_t i = 0; i < PEL_COUNT(families); i++)
        for (const bench_case *entry = families[i]; entry->name && p->count < MAX_CASES; entry++)
            if ((!wanted_count || starts_with_any(entry->name, wanted, wanted_count)) &&
                !starts_with_any(entry->name, skipped, skipped_count))
                p->cases[p->count++] = entry;
    for (int i = 0; i < wanted_count; i++) {
        bool found = false;
        for (size_t j = 0; j < p->count; j++)
            found |= starts_with_any(p->cases[j]->name, &wanted[i], 1);
        if (!found)
            refuse("no case starts with ", wanted[i]);
    }
}

static void parse(plan *p, int argc, char **argv) {
    static const struct option options[] = {
        {"json", required_argument, NULL, 'j'}, {"device", required_argument, NULL, 'd'},
        {"skip", required_argument, NULL, 'k'}, {"timeout", required_argument, NULL, 't'},
        {"ours-only", no_argument, NULL, 'o'},  {"odd", no_argument, NULL, '1'},
        {"unaligned", no_argument, NULL, 'u'},  {"exhaustive", no_argument, NULL, 'x'},
        {"verbose", no_argument, NULL, 'v'},    {"small", no_argument, NULL, 's'},
        {"quick-peer", no_argument, NULL, 'q'}, {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},       {0}};
    bench_settings *s = &p->settings;
    char *skipped[MAX_CASES];
    int skipped_count = 0;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        s->ours_only |= option == 'o';
        s->odd |= option == '1';
        s->unaligned |= option == 'u';
        s->exhaustive |= option == 'x';
        s->quick_peer |= option == 'q';
        s->verbose |= option == 'v';
        s->small |= option == 's';
        p->list |= option == 'l';
        if (option == 'j')
            s->json = optarg;
        if (option == 'k' && skipped_count < MAX_CASES)
            skipped[skipped_count++] = optarg;
        if (option == 'd' && pel_device_parse(optarg, &s->queue) < 0)
            refuse(pel_last_error(), "");
        if (option == 't' && !(p->timeout = (unsigned)strtoul(optarg, NULL, 10)))
            refuse("--timeout takes a number of seconds, not ", optarg);
        if (option == '?')
            exit(2);
        if (option == 'h') {
            fputs(usage, stdout);
            exit(0);
        }
    }
    if (optind < argc)
        s->folder = argv[optind++];
    else if (!p->list)
        refuse("name a folder of JPEGs", "");
    choose_cases(p, argv + optind, argc - optind, skipped, skipped_count);
}

static void describe_machine(bench *b, bench_machine *machine) {
    pel_device_info info = {.name = "none (CPU back end)"};
    if (pel_queue_backend(b->queue) == PEL_BACKEND_CUDA)
        bench_must(b, pel_device_get_info(pel_queue_device(b->queue), &info));
    memcpy(machine->name, info.name, sizeof info.name);
    machine->threads = pel_queue_threads(b->cpu);
    machine->copy_bytes_per_us = bench_copy_bandwidth(b);
    bench_print_heading(machine);
}

static _Noreturn void work(const plan *p, progress *state) {
    bench b = {.settings = p->settings, .result = &state->results[state->next]};
    bench_must(&b, pel_queue_create(&b.cpu, &(pel_queue_options){.backend = PEL_BACKEND_CPU}));
    b.settings.queue.threads = PEL_MIN(pel_queue_threads(b.cpu), MAX_GPU_THREADS);
    bench_must(&b, pel_queue_create(&b.queue, &b.settings.queue));
    bench_web(&b);
    if (!state->machine.copy_bytes_per_us)
        describe_machine(&b, &state->machine);
    for (; state->next < p->count; state->next++) {
        const bench_case *entry = p->cases[state->next];
        const double start = bench_now_us();
        alarm(p->timeout);
        b.result = &state->results[state->next];
        entry->run(&b, entry->argument);
        /* A fault of the GPU outlasts the case that caused it, so it has to end this worker. */
        bench_must(&b, pel_queue_wait(b.queue));
        bench_free_owned(&b);
        bench_print_row(&state->machine, entry, b.result);
        if (b.settings.verbose)
            printf("    the case took %.2f s\n", (bench_now_us() - start) / 1e6);
    }
    _exit(0);
}

static void explain_death(bench_result *result, int status) {
    if (*result->error)
        return;
    const char *cause = !WIFSIGNALED(status)          ? "exited"
                        : WTERMSIG(status) == SIGALRM ? "ran past --timeout"
                                                      : strsignal(WTERMSIG(status));
    if (result->ours_us)
        snprintf(result->note, sizeof result->note, "the peer failed: %s", cause);
    else
        snprintf(result->error, sizeof result->error, "%s", cause);
}

/* This process never touches CUDA, which would not survive the fork. */
static bool supervise(const plan *p, progress *state) {
    while (state->next < p->count) {
        int status = 0;
        const pid_t worker = fork();
        if (worker == 0)
            work(p, state);
        if (worker < 0 || waitpid(worker, &status, 0) < 0) {
            perror("isopel-bench");
            return false;
        }
        if (state->next == p->count)
            break;
        bench_result *result = &state->results[state->next];
        explain_death(result, status);
        if (!state->machine.copy_bytes_per_us) {
            fprintf(stderr, "isopel-bench: %s\n", result->error);
            return false;
        }
        bench_print_row(&state->machine, p->cases[state->next++], result);
    }
    return true;
}

static bool save(const plan *p, const progress *state) {
    FILE *file = fopen(p->settings.json, "w");
    if (file)
        bench_write_json(file, &state->machine, p->cases, state->results, p->count);
    if (file && fclose(file) == 0)
        return true;
    perror(p->settings.json);
    return false;
}

int main(int argc, char **argv) {
    plan p = {.timeout = 300};
    setvbuf(stdout, NULL, _IOLBF, 0);
    parse(&p, argc, argv);
    if (p.list) {
        for (size_t i = 0; i < p.count; i++)
            puts(p.cases[i]->name);
        return 0;
    }
    progress *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED) {
        perror("isopel-bench");
        return 1;
    }
    bool passed = supervise(&p, state) && (!p.settings.json || save(&p, state));
    for (size_t i = 0; i < p.count; i++)
        passed &= !*state->results[i].error;
    return passed ? 0 : 1;
}
