#include "codecs/jpeg/encode/tables.h"

#include "codecs/jpeg/libjpeg_errors.h"

#include <string.h>

/* A leaf for each symbol, and one that keeps the code of all ones out of use. */
enum { MAX_LEAVES = 257 };

static void assign_codes(const pel_code_list *list, uint32_t *codes) {
    uint32_t code = 0;
    const uint8_t *symbol = list->symbols;
    for (uint32_t length = 1; length <= PEL_CODE_LENGTHS; length++, code *= 2)
        for (int i = 0; i < list->counts[length - 1]; i++, code++, symbol++) {
            const uint32_t value_bits = *symbol % 16U;
            codes[*symbol] = code << value_bits << PEL_CODE_LENGTH_BITS | (length + value_bits);
        }
}

static void make_code_tables(const pel_code_lists *lists, pel_code_tables *tables) {
    memset(tables, 0, sizeof *tables);
    for (int i = 0; i < 2; i++) {
        assign_codes(&lists->lists[i][0], tables->codes[i] + PEL_DC_SYMBOLS);
        assign_codes(&lists->lists[i][1], tables->codes[i]);
    }
}

static void copy_list(const JHUFF_TBL *table, pel_code_list *list) {
    memcpy(list->counts, table->bits + 1, sizeof list->counts);
    memcpy(list->symbols, table->huffval, sizeof list->symbols);
}

static void copy_tables(const struct jpeg_compress_struct *compressor, pel_quality_tables *tables) {
    /* The DCT leaves its output scaled by 8 and below 2^15, so a quotient that is no tie misses one
     * by over 2^-15 of itself. This margin moves only the ties, and outweighs a float's rounding.
     */
    const double margin = 1 + 0x1p-20;
    for (int i = 0; i < 2; i++) {
        for (int k = 0; k < 64; k++) {
            tables->steps[i][k] = (uint8_t)compressor->quant_tbl_ptrs[i]->quantval[k];
            tables->reciprocals[i][k] = (float)(margin / (8 * tables->steps[i][k]));
        }
        copy_list(compressor->dc_huff_tbl_ptrs[i], &tables->standard_lists.lists[i][0]);
        copy_list(compressor->ac_huff_tbl_ptrs[i], &tables->standard_lists.lists[i][1]);
    }
    make_code_tables(&tables->standard_lists, &tables->standard_codes);
}

static pel_status ask_libjpeg(struct jpeg_compress_struct *compressor, pel_libjpeg_errors *errors,
                              const pel_encode_options *options, pel_quality_tables *tables) {
    compressor->err = pel_libjpeg_errors_init(errors);
    if (setjmp(errors->escape))
        return pel_libjpeg_status(errors);
    jpeg_create_compress(compressor);
    pel_configure_compressor(compressor, PEL_LAYOUT_RGB, options);
    copy_tables(compressor, tables);
    tables->quality = options->quality;
    return PEL_OK;
}

pel_status pel_make_quality_tables(const pel_encode_options *options, pel_quality_tables *tables) {
    struct jpeg_compress_struct compressor = {0};
    pel_libjpeg_errors errors;
    const pel_status status = ask_libjpeg(&compressor, &errors, options, tables);
    jpeg_destroy_compress(&compressor);
    return status;
}

/* A subtree that awaits merging. Of equal weights the highest rank goes first, and a merged tree
 * keeps the rank of its lighter half: libjpeg-turbo's codes depend on that. */
typedef struct subtree {
    uint64_t weight;
    int rank, node;
} subtree;

/* Keeps the forest sorted, with the next to be merged last. */
static void plant(subtree *forest, int count, subtree tree) {
    for (; count > 0; count--) {
        const subtree *last = &forest[count - 1];
        if (last->weight > tree.weight || (last->weight == tree.weight && last->rank < tree.rank))
            break;
        forest[count] = *last;
    }
    forest[count] = tree;
}

/* Huffman's algorithm. The leaves' depths come first in `depths`. */
static void find_depths(const uint64_t *weights, int leaves, int depths[2 * MAX_LEAVES]) {
    subtree forest[MAX_LEAVES];
    int parents[2 * MAX_LEAVES];
    for (int i = 0; i < leaves; i++)
        plant(forest, i, (subtree){weights[i], i, i});
    int nodes = leaves;
    for (int left = leaves; left > 1; left--, nodes++) {
        const subtree lighter = forest[left - 1], heavier = forest[left - 2];
        parents[lighter.node] = parents[heavier.node] = nodes;
        plant(forest, left - 2, (subtree){lighter.weight + heavier.weight, lighter.rank, nodes});
    }
    depths[nodes - 1] = 0;
    for (int node = nodes - 2; node >= 0; node--)
        depths[node] = depths[parents[node]] + 1;
}

/* Figure K.3 of ITU-T T.81: shortens what is too long, then drops the reserved code. */
static void limit_lengths(int *population, int deepest) {
    for (; deepest > PEL_CODE_LENGTHS; deepest--)
        while (population[deepest]) {
            int shorter = deepest - 2;
            while (!population[shorter])
                shorter--;
            population[deepest] -= 2;
            population[deepest - 1]++;
            population[shorter + 1] += 2;
            population[shorter]--;
        }
    while (!population[deepest])
        deepest--;
    population[deepest]--;
}

static void fit_list(const unsigned long long *counts, int symbol_count, pel_code_list *list) {
    uint64_t weights[MAX_LEAVES];
    uint8_t symbols[MAX_LEAVES];
    int used = 0;
    for (int symbol = 0; symbol < symbol_count; symbol++)
        if (counts[symbol]) {
            symbols[used] = (uint8_t)symbol;
            weights[used++] = counts[symbol];
        }
    weights[used] = 1;

    int depths[2 * MAX_LEAVES], population[MAX_LEAVES] = {0}, deepest = 0;
    find_depths(weights, used + 1, depths);
    for (int i = 0; i <= used; i++) {
        population[depths[i]]++;
        deepest = PEL_MAX(deepest, depths[i]);
    }
    uint8_t *next = list->symbols;
    for (int depth = 1; depth <= deepest; depth++)
        for (int i = 0; i < used; i++)
            if (depths[i] == depth)
                *next++ = symbols[i];
    limit_lengths(population, deepest);
    for (int i = 0; i < PEL_CODE_LENGTHS; i++)
        list->counts[i] = (uint8_t)population[i + 1];
}

void pel_fit_codes(const pel_symbol_counts *counts, pel_code_lists *lists, pel_code_tables *codes) {
    for (int i = 0; i < 2; i++) {
        fit_list(counts->counts[i] + PEL_DC_SYMBOLS, PEL_TABLE_SYMBOLS - PEL_DC_SYMBOLS,
                 &lists->lists[i][0]);
        fit_list(counts->counts[i], PEL_DC_SYMBOLS, &lists->lists[i][1]);
    }
    make_code_tables(lists, codes);
}
