/* Measuring and removing stuffed zeros, at every density, size and alignment. */
#include "codecs/jpeg/stuffing.h"
#include "support/suite.h"

#include <string.h>

enum { MAX_LENGTH = 13000, MARGIN = 128, GUARD = 0xc3 };

static void check_unstuffer(pel_unstuffer unstuff, pel_bytes stuffed, pel_bytes plain,
                            size_t offset) {
    _Alignas(64) static uint8_t out[MAX_LENGTH + 2 * MARGIN], expected[sizeof out];
    memset(out, GUARD, sizeof out);
    memset(expected, GUARD, sizeof out);
    memcpy(expected + offset, plain.data, plain.size);
    assert_int_equal(unstuff(stuffed.data, stuffed.size, out + offset), plain.size);
    pel_finish_unstuffing();
    assert_true(memcmp(out, expected, sizeof out) == 0);
}

/* The run is followed by a marker and one more byte. */
static size_t unstuff_to_marker(const uint8_t *data, size_t size, uint8_t *out) {
    const pel_stuffed_run run = pel_unstuff_to_marker(data, data + size + 3, out);
    assert_int_equal(run.size, size);
    return run.length;
}

static void random_runs(void **state) {
    static uint8_t plain[MAX_LENGTH], stuffed[2 * MAX_LENGTH + 3];
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 3000; round++) {
        const size_t length = (size_t)random_between(&seed, 0, round % 3 ? 300 : MAX_LENGTH);
        const uint32_t rarity = 1U << round % 10;
        size_t size = 0;
        for (size_t i = 0; i < length; i++) {
            plain[i] = random_next(&seed) % rarity ? (uint8_t)random_between(&seed, 0, 3) : 0xff;
            stuffed[size++] = plain[i];
            if (plain[i] == 0xff)
                stuffed[size++] = 0;
        }
        memcpy(stuffed + size, "\xff\xd9", 2);
        const pel_stuffed_run run = pel_measure_stuffed(stuffed, stuffed + size + 2, SIZE_MAX);
        assert_int_equal(run.size, size);
        assert_int_equal(run.length, length);
        const size_t offset = (size_t)random_between(&seed, 0, MARGIN);
        check_unstuffer(pel_unstuff, (pel_bytes){stuffed, size}, (pel_bytes){plain, length},
                        offset);
        check_unstuffer(unstuff_to_marker, (pel_bytes){stuffed, size}, (pel_bytes){plain, length},
                        offset);
        check_unstuffer(pel_unstuff_for_upload, (pel_bytes){stuffed, size},
                        (pel_bytes){plain, length}, offset);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_runs)};
    return RUN_SUITE(tests, argc, argv);
}
