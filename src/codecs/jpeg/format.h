/* Constants of ITU-T T.81 that reading and writing share. */
#ifndef PEL_CODECS_JPEG_FORMAT_H
#define PEL_CODECS_JPEG_FORMAT_H

/* The byte after 0xff. */
typedef enum pel_marker {
    PEL_MARKER_TEM = 0x01,
    PEL_MARKER_SOF0 = 0xc0,
    PEL_MARKER_DHT = 0xc4,
    PEL_MARKER_JPG = 0xc8,
    PEL_MARKER_DAC = 0xcc,
    PEL_MARKER_SOF15 = 0xcf,
    PEL_MARKER_RST0 = 0xd0,
    PEL_MARKER_RST7 = 0xd7,
    PEL_MARKER_SOI = 0xd8,
    PEL_MARKER_EOI = 0xd9,
    PEL_MARKER_SOS = 0xda,
    PEL_MARKER_DQT = 0xdb,
    PEL_MARKER_DNL = 0xdc,
    PEL_MARKER_DRI = 0xdd,
    PEL_MARKER_DHP = 0xde,
    PEL_MARKER_APP0 = 0xe0,
    PEL_MARKER_APP1 = 0xe1,
    PEL_MARKER_APP2 = 0xe2,
    PEL_MARKER_APP14 = 0xee,
    PEL_MARKER_APP15 = 0xef,
    PEL_MARKER_COM = 0xfe,
} pel_marker;

/* A Huffman table as DHT gives it: the number of codes of each length, then their symbols. */
enum { PEL_CODE_LENGTHS = 16, PEL_MAX_TABLE_SIZE = PEL_CODE_LENGTHS + 256 };

enum { PEL_MAX_MCU_BLOCKS = 10 };

/* A progressive file first gives the high bits of the DC or of a band of AC coefficients, and then
 * refines them by a bit in each further scan. */
typedef enum pel_scan_kind {
    PEL_SCAN_SEQUENTIAL,
    PEL_SCAN_DC_FIRST,
    PEL_SCAN_DC_REFINE,
    PEL_SCAN_AC_FIRST,
    PEL_SCAN_AC_REFINE,
} pel_scan_kind;

/* For each place in zigzag order, 8 * row + column. An initialiser, so that kernels can index it
 * while they are compiled. */
#define PEL_ZIGZAG_ORDER                                                                           \
    {                                                                                              \
        0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34,    \
            27, 20, 13, 6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37,  \
            44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63                 \
    }

#endif
