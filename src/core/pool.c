#include "core/pool.h"

#include "core/pool_hints.h"
#include "core/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, size) ((void)(data), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(data, size) ((void)(data), (void)(size))
#endif

/* Sizes are rounded up to four classes for each power of two, which wastes at most a fifth. */
enum { ALIGNMENT = 256, SMALLEST_BITS = 10, LARGEST_BITS = 48 };
enum { CLASSES = 4 * (LARGEST_BITS - SMALLEST_BITS) + 1 };

/* Past this much pinned memory of one class that the GPU has yet to read, the host waits for it. */
enum { MAX_PENDING_BLOCKS = 64, MAX_PENDING_BYTES = 64 << 20 };

struct pel_pool {
    pthread_mutex_t lock;
    pel_memory memory;
    pel_gpu gpu;
    void *stream;
    unsigned fork_generation;
    bool closed, keeps_any_block;
    atomic_bool is_known_uncaptured;
    size_t blocks_in_use;
    size_t cached_bytes, cache_limit;
    pel_pool_usage usage;
    pel_block *cached[CLASSES];
    uint64_t turnover;             /* the bytes of all releases, which serves as a clock */
    uint64_t released_at[CLASSES]; /* by that clock, the latest of each class */
    pel_block *spare_records;
    LIST_ENTRY(pel_pool) link;
};

/* Its lock is taken before a pool's. */
static struct {
    pthread_mutex_t lock;
    LIST_HEAD(, pel_pool) list;
} open_pools = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Blocks of any pool that a graph held until it ended. */
static _Atomic(pel_block *) left_by_graphs;

/* In a forked child: the pools are the parent's, and one of its threads may have held the lock. */
static void forget_pools(void) {
    pthread_mutex_init(&open_pools.lock, NULL);
    LIST_INIT(&open_pools.list);
    atomic_store(&left_by_graphs, NULL);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_pools);
}

static void lock_open_pools(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&open_pools.lock);
}

static size_t class_size(int size_class) {
    return (size_t)(4 + size_class % 4) << (SMALLEST_BITS - 2 + size_class / 4);
}

static int class_of(size_t size) {
    if (size <= class_size(0))
        return 0;
    const int bits = 63 - __builtin_clzll(size - 1);
    return 4 * (bits - SMALLEST_BITS) + (int)((size - 1) >> (bits - 2)) - 3;
}

pel_status pel_pool_create(pel_pool **pool, pel_memory memory, const pel_gpu *gpu, void *stream,
                           size_t cache_limit) {
    *pool = malloc(sizeof **pool);
    if (!*pool)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a pool");
    **pool = (pel_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                        .memory = memory,
                        .gpu = gpu ? *gpu : (pel_gpu){0},
                        .stream = stream,
                        .fork_generation = pel_fork_generation(),
                        .cache_limit = cache_limit};
    lock_open_pools();
    LIST_INSERT_HEAD(&open_pools.list, *pool, link);
    pthread_mutex_unlock(&open_pools.lock);
    return PEL_OK;
}

void pel_pool_keep_any_block(pel_pool *pool) {
    pool->keeps_any_block = true;
}

static void keep_record(pel_pool *pool, pel_block *block) {
    block->next = pool->spare_records;
    pool->spare_records = block;
}

static void return_to_system(pel_pool *pool, pel_block *block) {
    ASAN_UNPOISON_MEMORY_REGION(block->data, block->size);
    if (pool->memory == PEL_MEMORY_HOST)
        free(block->data);
    else
        pel_gpu_free(&pool->gpu, pool->memory, block->data);
    pool->usage.bytes -= block->size;
    keep_record(pool, block);
}

static pel_block *uncache(pel_pool *pool, int size_class) {
    pel_block *block = pool->cached[size_class];
    pool->cached[size_class] = block->next;
    pool->cached_bytes -= block->size;
    return block;
}

/* Large blocks go first, which takes the fewest calls. */
static void shrink_cache(pel_pool *pool, size_t limit, uint64_t least_age) {
    for (int size_class = CLASSES - 1; size_class >= 0 && pool->cached_bytes > limit; size_class--)
        while (pool->cached[size_class] && pool->cached_bytes > limit &&
               pool->turnover - pool->released_at[size_class] >= least_age)
            return_to_system(pool, uncache(pool, size_class));
}

/* Small blocks that earlier work has left would otherwise keep out larger ones for good. */
static void make_room(pel_pool *pool, size_t size) {
    const size_t limit = pool->cache_limit - PEL_MIN(size, pool->cache_limit);
    shrink_cache(pool, limit, pool->cache_limit);
    shrink_cache(pool, limit, 0);
}

static void unlock_or_destroy(pel_pool *pool) {
    const bool finished = pool->closed && pool->blocks_in_use == 0;
    pthread_mutex_unlock(&pool->lock);
    if (!finished)
        return;
    while (pool->spare_records) {
        pel_block *record = pool->spare_records;
        pool->spare_records = record->next;
        if (record->released)
            pel_gpu_event_destroy(&pool->gpu, record->released);
        free(record);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pel_pool_close(pel_pool **pool) {
    if (!*pool)
        return;
    lock_open_pools();
    LIST_REMOVE(*pool, link);
    pthread_mutex_unlock(&open_pools.lock);
    pthread_mutex_lock(&(*pool)->lock);
    shrink_cache(*pool, 0, 0);
    (*pool)->closed = true;
    unlock_or_destroy(*pool);
    *pool = NULL;
}

static pel_status request_memory(pel_pool *pool, size_t size, void **data) {
    if (pool->memory != PEL_MEMORY_HOST)
        return pel_gpu_alloc(&pool->gpu, pool->memory, size, data);
    *data = aligned_alloc(ALIGNMENT, size);
    return *data ? PEL_OK : PEL_ERROR_MEMORY;
}

static pel_status allocate(pel_pool *pool, size_t size, pel_block **block) {
    if (!pool->spare_records)
        pool->spare_records = calloc(1, sizeof(pel_block));
    pel_block *record = pool->spare_records;
    if (!record)
        return PEL_ERROR_MEMORY;
    if (pool->memory == PEL_MEMORY_PINNED && !record->released)
        PEL_TRY(pel_gpu_event_create(&pool->gpu, &record->released));
    PEL_TRY(request_memory(pool, size, &record->data));
    pool->spare_records = record->next;
    record->size = size;
    record->most_used = 0;
    record->pool = pool;
    pool->usage.allocations++;
    pool->usage.bytes += size;
    pool->usage.peak_bytes = PEL_MAX(pool->usage.peak_bytes, pool->usage.bytes);
    *block = record;
    return PEL_OK;
}

/* Whether the first cached block is ready, or worth waiting for. */
static bool should_reuse(const pel_pool *pool, const pel_block *oldest) {
    if (pool->memory != PEL_MEMORY_PINNED || !pel_gpu_event_pending(&pool->gpu, oldest->released))
        return true;
    size_t pending = 0;
    for (const pel_block *block = oldest; block; block = block->next)
        pending++;
    return pending >= MAX_PENDING_BLOCKS || pending * oldest->size >= MAX_PENDING_BYTES;
}

static pel_status acquire_locked(pel_pool *pool, int size_class, pel_block **block) {
    const pel_block *first = pool->cached[size_class];
    if (first && should_reuse(pool, first)) {
        if (first->released)
            PEL_TRY(pel_gpu_event_wait(&pool->gpu, first->released));
        *block = uncache(pool, size_class);
        return PEL_OK;
    }
    const size_t size = class_size(size_class);
    /* What the block's release would push out goes now, so that the limit bounds the peak too. */
    if (pool->keeps_any_block)
        make_room(pool, pool->usage.bytes - pool->cached_bytes + size);
    return allocate(pool, size, block);
}

/* Kernels read the whole 16-byte vector that holds an image's last byte. Its rest is set where no
 * earlier owner has been, so that initcheck reports real faults only. A steady state sets nothing.
 */
static pel_status define_padding(const pel_pool *pool, pel_block *block, size_t size) {
    const bool is_new = size > block->most_used;
    block->most_used = PEL_MAX(block->most_used, size);
    if (pool->memory != PEL_MEMORY_DEVICE || !is_new || size % 16 == 0)
        return PEL_OK;
    return pel_gpu_fill(&pool->gpu, pool->stream, (uint8_t *)block->data + size, 0, 16 - size % 16);
}

/* Pinned blocks queue up, so that the first is the first that the GPU is done with. The others
 * stack, so that the first is the likeliest to be in a cache. */
static void cache(pel_pool *pool, pel_block *block) {
    const int size_class = class_of(block->size);
    pool->released_at[size_class] = pool->turnover += block->size;
    make_room(pool, block->size);
    pel_block **place = &pool->cached[size_class];
    while (pool->memory == PEL_MEMORY_PINNED && *place)
        place = &(*place)->next;
    block->next = *place;
    *place = block;
    pool->cached_bytes += block->size;
    ASAN_POISON_MEMORY_REGION(block->data, block->size);
}

static void *graph_of(const pel_pool *pool) {
    if (pool->memory == PEL_MEMORY_HOST || pool->is_known_uncaptured)
        return NULL;
    return pel_gpu_stream_graph(&pool->gpu, pool->stream);
}

void pel_pool_begin_batch(pel_pool *pool) {
    pool->is_known_uncaptured = !graph_of(pool);
}

void pel_pool_end_batch(pel_pool *pool) {
    pool->is_known_uncaptured = false;
}

/* An event that is recorded during a capture never tells the host anything. */
static bool mark_release(const pel_pool *pool, const pel_block *block) {
    return !block->released || (!graph_of(pool) && pel_gpu_event_record(&pool->gpu, block->released,
                                                                        pool->stream) >= 0);
}

static void remove_holder(pel_pool *pool, pel_block *block) {
    if (--block->holders > 0)
        return;
    pool->blocks_in_use--;
    if (!pool->closed && (pool->keeps_any_block || block->size <= pool->cache_limit) &&
        mark_release(pool, block))
        cache(pool, block);
    else
        return_to_system(pool, block);
}

void pel_pool_release(pel_block *block, uint64_t ticket) {
    pel_pool *pool = block->pool;
    if (pool->fork_generation != pel_fork_generation())
        return;
    pthread_mutex_lock(&pool->lock);
    if (block->ticket == ticket) {
        __atomic_store_n(&block->ticket, ticket + 2, __ATOMIC_RELAXED);
        remove_holder(pool, block);
    }
    unlock_or_destroy(pool);
}

/* The driver's thread must not call CUDA, so it only lists the block. */
static void on_graph_end(void *context) {
    pel_block *block = context;
    block->next = atomic_load(&left_by_graphs);
    while (!atomic_compare_exchange_weak(&left_by_graphs, &block->next, block)) {
    }
}

static void collect_from_graphs(void) {
    pel_block *next = atomic_load(&left_by_graphs) ? atomic_exchange(&left_by_graphs, NULL) : NULL;
    while (next) {
        pel_block *block = next;
        pel_pool *pool = block->pool;
        next = block->next;
        pthread_mutex_lock(&pool->lock);
        remove_holder(pool, block);
        unlock_or_destroy(pool);
    }
}

static pel_status hand_out(const pel_pool *pool, pel_block *block, size_t size) {
    ASAN_POISON_MEMORY_REGION(block->data, block->size);
    ASAN_UNPOISON_MEMORY_REGION(block->data, PEL_ROUND_UP(size, 16));
    void *graph = graph_of(pool);
    block->holders = graph ? 2 : 1;
    return graph ? pel_gpu_graph_on_end(&pool->gpu, graph, on_graph_end, block)
                 : define_padding(pool, block, size);
}

pel_status pel_pool_acquire(pel_pool *pool, size_t size, pel_block **block) {
    static const char *const kinds[] = {
        [PEL_MEMORY_HOST] = "host", [PEL_MEMORY_PINNED] = "pinned", [PEL_MEMORY_DEVICE] = "GPU"};
    pel_status status = PEL_ERROR_MEMORY;
    *block = NULL;
    collect_from_graphs();
    if (size <= class_size(CLASSES - 1)) {
        pthread_mutex_lock(&pool->lock);
        status = acquire_locked(pool, class_of(size), block);
        pool->blocks_in_use += status == PEL_OK;
        pthread_mutex_unlock(&pool->lock);
    }
    if (status == PEL_ERROR_MEMORY)
        return pel_fail(status, "out of %s memory for %zu bytes", kinds[pool->memory], size);
    if (status == PEL_OK)
        status = hand_out(pool, *block, size);
    if (status < 0 && *block) {
        pel_pool_release(*block, (*block)->ticket);
        *block = NULL;
    }
    return status;
}

bool pel_pool_ticket_valid(pel_block *block, uint64_t ticket) {
    return __atomic_load_n(&block->ticket, __ATOMIC_RELAXED) == ticket;
}

void pel_pool_trim(pel_pool *pool) {
    collect_from_graphs();
    pthread_mutex_lock(&pool->lock);
    shrink_cache(pool, 0, 0);
    pool->usage.peak_bytes = pool->usage.bytes;
    pthread_mutex_unlock(&pool->lock);
}

void pel_pool_trim_all(pel_memory memory) {
    lock_open_pools();
    for (pel_pool *pool = LIST_FIRST(&open_pools.list); pool; pool = LIST_NEXT(pool, link))
        if (pool->memory == memory)
            pel_pool_trim(pool);
    pthread_mutex_unlock(&open_pools.lock);
}

pel_pool_usage pel_pool_get_usage(pel_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    const pel_pool_usage usage = pool->usage;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}
