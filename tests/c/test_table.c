/* What holds for every row of the operation table. A new row is tested here without a new line. */
#include "core/gpu.h"
#include "support/drawn_batch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_ROW(operation)                                                                    \
    for (size_t row_ = 0; pel_operation_at(row_); row_++)                                          \
        for (const pel_operation *(operation) = pel_operation_at(row_); (operation);               \
             (operation) = NULL)

#define assert_gives(operation, call, status, words)                                               \
    check_status(call, status, words, (operation)->name, __LINE__)

static pel_status apply_all(pel_queue *queue, const drawn_batch *batch, pel_image *destinations,
                            pel_result *results) {
    return pel_apply(queue, batch->operation, batch->sources, batch->count, destinations, results,
                     batch->options, batch->count);
}

static void check_batch(pel_queue *queue, const drawn_batch *batch) {
    pel_image *destinations = new_destinations(batch, batch->count);
    assert_gives(batch->operation, apply_all(queue, batch, destinations, NULL), PEL_OK, "");
    for (size_t i = 0; i < batch->count; i++)
        check_item(queue, batch, i, &destinations[i * batch->operation->destinations]);
    free_destinations(batch, destinations, batch->count);
}

static void a_batch_and_its_items_alone_equal_the_cpu(void **state) {
    const bool is_slow = on_emulator(*state);
    FOR_EACH_ROW(operation) {
        drawn_batch batch =
            draw_batch(*state, operation, 1, is_slow ? 40 : 300, is_slow ? 300 : 900);
        check_batch(*state, &batch);
        for (size_t i = 0; i < batch.count; i += is_slow ? 4 : 1) {
            pel_image *alone = new_destinations(&batch, 1);
            assert_ok(pel_apply(*state, operation, &batch.sources[i * operation->sources], 1, alone,
                                NULL, options_of(&batch, i), 1));
            check_item(*state, &batch, i, alone);
            free_destinations(&batch, alone, 1);
        }
        free_drawn_batch(&batch);
    }
}

static void a_batch_beyond_its_memory_runs_in_parts(void **state) {
    (void)state;
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = 3000, .threads = 3});
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(queue, operation, 2, 16, 20);
        check_batch(queue, &batch);
        free_drawn_batch(&batch);
    }
    pel_queue_destroy(&queue);
}

static void guard_bytes_hold(void **state) {
    enum { COUNT = 12 };
    uint64_t seed = 3;
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 3, COUNT, 200);
        guarded_image guarded[COUNT * PEL_MAX_OPERANDS] = {0};
        pel_image *destinations = new_destinations(&batch, COUNT);
        for (size_t i = 0; i < COUNT * operation->destinations; i++) {
            const pel_image *shape = &batch.expected[i];
            if (shape->data)
                guarded[i] = guarded_create(*state, &seed, shape->width, shape->height, shape->type,
                                            shape->layout);
            destinations[i] = guarded[i].image;
        }
        assert_gives(operation, apply_all(*state, &batch, destinations, NULL), PEL_OK, "");
        for (size_t i = 0; i < COUNT; i++)
            check_item(*state, &batch, i, &destinations[i * operation->destinations]);
        for (size_t i = 0; i < COUNT * operation->destinations; i++)
            if (guarded[i].image.data)
                guarded_check_and_free(*state, &guarded[i]);
        free(destinations);
        free_drawn_batch(&batch);
    }
}

/* Allocates `count` images like `shape`, one after the other, as every `step`-th of `images`. */
static pel_image make_stack(pel_queue *queue, const pel_image *shape, int32_t count,
                            pel_image *images, size_t step) {
    pel_image tall = {0};
    if (shape->data)
        assert_ok(pel_image_alloc(queue, &tall, shape->width, shape->height * count, shape->type,
                                  shape->layout, PEL_MEMORY_DEFAULT));
    for (int32_t i = 0; i < count && shape->data; i++) {
        assert_ok(pel_image_view(&tall,
                                 (pel_rect){0, i * shape->height, shape->width, shape->height},
                                 &images[i * step]));
        images[i * step].margins = (pel_margins){0};
    }
    return tall;
}

/* The item lies between two black images, whose rows would show in a result that read them. */
static void check_stacked(pel_queue *queue, const drawn_batch *batch, size_t item) {
    enum { LAYERS = 3 };
    const pel_operation *operation = batch->operation;
    const size_t in = operation->sources, out = operation->destinations;
    pel_image sources[LAYERS * PEL_MAX_OPERANDS] = {{0}},
                               destinations[LAYERS * PEL_MAX_OPERANDS] = {{0}},
                               tall[2 * PEL_MAX_OPERANDS] = {{0}};
    const size_t layer = 1 + item % 2;
    for (size_t i = 0; i < in && batch->sources[item * in + i].data; i++) {
        tall[i] = make_stack(queue, &batch->sources[item * in + i], LAYERS, sources + i, in);
        assert_ok(pel_copy(queue, &batch->sources[item * in + i], &sources[layer * in + i]));
    }
    for (size_t i = 0; i < out; i++)
        tall[in + i] =
            make_stack(queue, &batch->expected[item * out + i], LAYERS, destinations + i, out);
    assert_gives(operation,
                 pel_apply(queue, operation, sources, LAYERS, destinations, NULL,
                           options_of(batch, item), 1),
                 PEL_OK, "");
    check_item(queue, batch, item, &destinations[layer * out]);
    for (size_t i = 0; i < in + out; i++)
        pel_image_free(&tall[i]);
}

static void a_stack_equals_its_images(void **state) {
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 4, on_emulator(*state) ? 10 : 60, 60);
        for (size_t i = 0; i < batch.count; i++)
            check_stacked(*state, &batch, i);
        free_drawn_batch(&batch);
    }
}

/* Each launch enters the GPU's context once. The linker sends those calls through here. */
static int launches;
void __real_pel_gpu_enter(const pel_gpu *gpu) __attribute__((weak));
void __wrap_pel_gpu_enter(const pel_gpu *gpu);

void __wrap_pel_gpu_enter(const pel_gpu *gpu) {
    launches++;
    __real_pel_gpu_enter(gpu);
}

static int count_launches(pel_queue *queue, const drawn_batch *batch, size_t copies) {
    const pel_operation *operation = batch->operation;
    const size_t count = batch->count * copies,
                 sources_size = batch->count * operation->sources * sizeof(pel_image),
                 options_size = batch->count * operation->options_size;
    uint8_t *sources = malloc(copies * sources_size), *options = malloc(copies * options_size + 1);
    assert_true(sources && options);
    for (size_t i = 0; sources && options && i < copies; i++) {
        memcpy(sources + i * sources_size, batch->sources, sources_size);
        memcpy(options + i * options_size, batch->options, options_size);
    }
    pel_image *destinations = new_destinations(batch, count);
    launches = 0;
    assert_ok(pel_apply(queue, operation, (const pel_image *)sources, count, destinations, NULL,
                        options, count));
    const int counted = launches;
    check_item(queue, batch, batch->count - 1,
               &destinations[(count - 1) * operation->destinations]);
    free_destinations(batch, destinations, count);
    free(sources);
    free(options);
    return counted;
}

static void launches_do_not_grow_with_the_batch(void **state) {
    if (!on_gpu(*state))
        skip();
    const size_t copies = on_emulator(*state) ? 2 : 100;
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 5, 4, 12);
        const int few = count_launches(*state, &batch, copies);
        if (few < 1 || count_launches(*state, &batch, 8 * copies) > few)
            fail_msg("%s takes %d launches, and more for eight times the images", operation->name,
                     few);
        free_drawn_batch(&batch);
    }
}

/* Hysteresis and labels are often repeated until nothing changes. Nothing here is. */
static void launches_do_not_depend_on_the_pixels(void **state) {
    if (!on_gpu(*state))
        skip();
    const pel_canny_options thresholds = {.low = 50, .high = 600};
    int counts[2];
    uint64_t seed = 9;
    for (int blank = 0; blank < 2; blank++) {
        pel_image source = random_image(*state, &seed, 600, 70, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
                  edges = {0}, labels = {0}, count = {0};
        if (blank)
            assert_ok(pel_absdiff(*state, &source, &source, &source));
        for (int warm = 0; warm < 2; warm++) {
            launches = 0;
            assert_ok(pel_canny(*state, &source, &edges, &thresholds));
            assert_ok(pel_connected_components(*state, &edges, &labels, &count, NULL));
            counts[blank] = launches;
        }
        pel_image_free(&source), pel_image_free(&edges);
        pel_image_free(&labels), pel_image_free(&count);
    }
    assert_int_equal(counts[0], counts[1]);
}

static void a_bad_item_costs_no_other(void **state) {
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 6, 3, 12);
        pel_image *destinations = new_destinations(&batch, 3),
                  *bad = &batch.sources[operation->sources];
        pel_result results[3];
        bad->pitch = 0;
        assert_gives(operation, apply_all(*state, &batch, destinations, results),
                     PEL_ERROR_ARGUMENT, "image 1: the pitch");
        assert_null(destinations[operation->destinations].data);
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(results[i].status, i == 1 ? PEL_ERROR_ARGUMENT : PEL_OK);
        check_item(*state, &batch, 0, destinations);
        check_item(*state, &batch, 2, &destinations[2 * operation->destinations]);
        free_destinations(&batch, destinations, 3);
        free_drawn_batch(&batch);
    }
}

static void items_may_not_write_each_other(void **state) {
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 7, 3, 12);
        pel_image *destinations = new_destinations(&batch, 3),
                  *last = &destinations[2 * operation->destinations];
        *last = batch.sources[0];
        assert_gives(operation, apply_all(*state, &batch, destinations, NULL), PEL_ERROR_ARGUMENT,
                     "image 2: its destination and the source of image 0 overlap");
        assert_null(destinations->data);
        assert_ok(pel_copy(*state, batch.expected, destinations));
        *last = *destinations;
        last->pooled.block = NULL;
        assert_gives(operation, apply_all(*state, &batch, destinations, NULL), PEL_ERROR_ARGUMENT,
                     "its destination and the destination of image");
        *last = (pel_image){0};
        free_destinations(&batch, destinations, 3);
        free_drawn_batch(&batch);
    }
}

/* Gives how many values there are that the parameter's row rules out. */
static size_t list_wrong_values(const pel_parameter *parameter, double *values) {
    size_t count = 0;
    const bool whole = parameter->kind == PEL_PARAMETER_INTEGER;
    if (parameter->kind >= PEL_PARAMETER_CHOICE && parameter->kind != PEL_PARAMETER_MATRIX) {
        for (int value = -1; value <= 32; value++)
            if (value != 0 && !pel_parameter_choice(parameter, (unsigned)value))
                values[count++] = value;
    } else if (parameter->minimum < parameter->maximum) {
        const double below = whole ? parameter->minimum - 2 : 2 * parameter->minimum - 1,
                     above = whole ? parameter->maximum + 1 : 2 * parameter->maximum;
        if (below < parameter->minimum)
            values[count++] = below;
        if (above > parameter->maximum)
            values[count++] = above;
        values[count++] = NAN;
    }
    return count;
}

/* The batch's image twice, with its own options and with wrong ones, in both orders. */
static void check_refused_beside_good(pel_queue *queue, const drawn_batch *batch,
                                      const void *wrong) {
    const pel_operation *operation = batch->operation;
    const size_t size = operation->options_size;
    pel_image sources[2 * PEL_MAX_OPERANDS];
    for (size_t i = 0; i < 2 * operation->sources; i++)
        sources[i] = batch->sources[i % operation->sources];
    for (size_t bad = 0; bad < 2; bad++) {
        _Alignas(uint64_t) uint8_t options[2 * PEL_MAX_OPTIONS_SIZE];
        memcpy(options + bad * size, wrong, size);
        memcpy(options + (1 - bad) * size, batch->options, size);
        pel_image *destinations = new_destinations(batch, 2);
        pel_result results[2];
        (void)pel_apply(queue, operation, sources, 2, destinations, results, options, 2);
        assert_int_equal(results[bad].status, PEL_ERROR_ARGUMENT);
        assert_int_equal(results[1 - bad].status, PEL_OK);
        free_destinations(batch, destinations, 2);
    }
}

static void each_parameter_out_of_range_is_named(void **state) {
    FOR_EACH_ROW(operation) {
        drawn_batch batch = draw_batch(*state, operation, 8, 1, 12);
        pel_image destinations[PEL_MAX_OPERANDS] = {{0}};
        uint64_t options[PEL_MAX_OPTIONS_SIZE / sizeof(uint64_t)];
        for (size_t i = 0; i < operation->parameter_count; i++) {
            const pel_parameter *parameter = &operation->parameters[i];
            double wrong[40];
            for (size_t k = list_wrong_values(parameter, wrong); k-- > 0;) {
                double values[PEL_MAX_VALUES];
                for (size_t v = 0; v < PEL_MAX_VALUES; v++)
                    values[v] = wrong[k];
                memcpy(options, batch.options, operation->options_size);
                pel_status status =
                    pel_parameter_set(parameter, options, values, pel_parameter_length(parameter));
                if (status >= 0 && k == 0)
                    check_refused_beside_good(*state, &batch, options);
                if (status >= 0)
                    status = pel_apply(*state, operation, batch.sources, 1, destinations, NULL,
                                       options, 1);
                assert_gives(operation, status, PEL_ERROR_ARGUMENT,
                             strstr(pel_last_error(), parameter->field) ? parameter->field
                                                                        : parameter->name);
            }
        }
        if (operation->options_size) {
            memcpy(options, batch.options, operation->options_size);
            options[operation->options_size / sizeof *options - 1] = 1;
            assert_gives(operation, pel_operation_check(operation, options), PEL_ERROR_ARGUMENT,
                         "reserved");
            check_refused_beside_good(*state, &batch, options);
        }
        assert_null(destinations->data);
        free_drawn_batch(&batch);
    }
}

static void the_rows_are_well_formed(void **state) {
    (void)state;
    FOR_EACH_ROW(operation) {
        assert_ptr_equal(pel_operation_find(operation->name), operation);
        assert_in_range(operation->options_size, 0, PEL_MAX_OPTIONS_SIZE);
        assert_in_range(operation->sources, 1, PEL_MAX_OPERANDS);
        assert_in_range(operation->destinations, 1, PEL_MAX_OPERANDS);
        assert_in_range(operation->parameter_count, 0, PEL_MAX_PARAMETERS);
        assert_true(operation->summary && operation->types &&
                    (operation->step || !operation->step_syntax));
        for (size_t i = 0; i < operation->parameter_count; i++) {
            const pel_parameter *parameter = &operation->parameters[i];
            assert_true(parameter->summary && parameter->offset < operation->options_size);
            assert_true(parameter->default_text || parameter->positional);
        }
    }
    assert_null(pel_operation_find("nothing"));
    assert_fails(pel_apply(*state, NULL, NULL, 0, NULL, NULL, NULL, 0), PEL_ERROR_ARGUMENT,
                 "operation is NULL");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rows_are_well_formed),
        cmocka_unit_test(a_batch_and_its_items_alone_equal_the_cpu),
        cmocka_unit_test(a_batch_beyond_its_memory_runs_in_parts),
        cmocka_unit_test(guard_bytes_hold),
        cmocka_unit_test(a_stack_equals_its_images),
        cmocka_unit_test(launches_do_not_grow_with_the_batch),
        cmocka_unit_test(launches_do_not_depend_on_the_pixels),
        cmocka_unit_test(a_bad_item_costs_no_other),
        cmocka_unit_test(items_may_not_write_each_other),
        cmocka_unit_test(each_parameter_out_of_range_is_named),
    };
    return RUN_SUITE(tests, argc, argv);
}
