/* Unary elementwise operators on feature maps. base.h has the rules common to all operators. */
#ifndef QUOIN_UNARY_H
#define QUOIN_UNARY_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_unary_function;
enum {
  QUOIN_UNARY_ABS = 0,
  QUOIN_UNARY_CLZ = 1, /* Leading zero bits, S32 to S32. Zero points are 0; scales are unused. */
  QUOIN_UNARY_IDENTITY = 2, /* Changes quantization, type or layout; with a clamp, it is ReLU. */
  QUOIN_UNARY_LEAKY_RELU = 3,
  QUOIN_UNARY_SIGMOID = 4,
  QUOIN_UNARY_TANH = 5,
  QUOIN_UNARY_HARD_SWISH = 6,
  QUOIN_UNARY_GELU = 7, /* The erf form. */
  QUOIN_UNARY_TABLE = 8
};

typedef struct quoin_unary_desc {
  size_t struct_size;
  quoin_unary_function function;
  quoin_type input_type; /* S8 or U8 in any pairing; S32 for CLZ. */
  quoin_type output_type;
  /* For ABS, IDENTITY and LEAKY_RELU. The curved functions round their real value to nearest. */
  quoin_rounding rounding;
  quoin_quantization input_quantization;
  quoin_quantization output_quantization;
  float output_min; /* An inclusive clamp (Ethos-U's CLIP), in output codes. */
  float output_max;
  float alpha;       /* LEAKY_RELU: the finite factor for negative inputs. */
  uint32_t flags;    /* QUOIN_FLAG_SCALE_IN_DOUBLE, for ABS, IDENTITY and LEAKY_RELU. */
  const void* table; /* TABLE: 256 output codes, for the input codes from lowest to highest. */
} quoin_unary_desc;
/* clang-format off */
#define QUOIN_UNARY_DESC_INIT \
  {sizeof(quoin_unary_desc), QUOIN_UNARY_ABS, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, \
   QUOIN_ROUNDING_F32, {0, 1.0f}, {0, 1.0f}, -INFINITY, INFINITY, 0.01f, 0, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_unary_desc_init(quoin_unary_desc* desc, size_t size,
                                             quoin_error* error);

/* One image, as Ethos-U describes it. Within a tile, element (y, x, c) is at
 *   NHWC:     y * stride_h + x * stride_w + c
 *   NHCWB16:  y * stride_h + (c / 16) * stride_c + x * 16 + c % 16
 * Columns below `tile_width_0` lie in tile 0 above row `tile_height_0` and in tile 2 from there on.
 * The other columns lie in tiles 1 and 3, split at row `tile_height_1`. Strides are taken as given,
 * with no default for 0. Lanes of a brick past `channels` are not touched. */
typedef struct quoin_feature_map {
  quoin_layout layout;
  uint32_t reserved; /* 0. */
  size_t height;     /* Any of the three may be 0. */
  size_t width;
  size_t channels;
  size_t stride_h;
  size_t stride_w;
  size_t stride_c;
  size_t tile_height_0;
  size_t tile_height_1;
  size_t tile_width_0;
  size_t tile_offsets[4]; /* From the pointer given to setup to each tile's first element. */
} quoin_feature_map;

typedef struct quoin_unary_sizes {
  size_t struct_size;
  quoin_feature_map input;
  quoin_feature_map output; /* The same height, width and channels. */
  size_t max_threads;       /* The most threads a run may use; at least 1. */
} quoin_unary_sizes;
/* clang-format off */
#define QUOIN_UNARY_SIZES_INIT \
  {sizeof(quoin_unary_sizes), {QUOIN_LAYOUT_NHWC, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {0}}, \
   {QUOIN_LAYOUT_NHWC, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {0}}, 1}
/* clang-format on */
QUOIN_API quoin_status quoin_unary_sizes_init(quoin_unary_sizes* sizes, size_t size,
                                              quoin_error* error);

typedef struct quoin_unary_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;      /* May be `input`, if the two maps are equal. */
  void* workspace;
  size_t workspace_size;
} quoin_unary_buffers;
#define QUOIN_UNARY_BUFFERS_INIT \
  { sizeof(quoin_unary_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_unary_buffers_init(quoin_unary_buffers* buffers, size_t size,
                                                quoin_error* error);

/* Create's checks without its allocation. `table` may be NULL. */
QUOIN_API quoin_status quoin_unary_check(const quoin_context* context, const quoin_unary_desc* desc,
                                         quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_unary_create(const quoin_context* context,
                                          const quoin_unary_desc* desc, quoin_operator** op,
                                          quoin_error* error);

/* The output shape is [1, H, W, C], or [1, H, ceil(C / 16), W, 16] for NHCWB16. */
QUOIN_API quoin_status quoin_unary_reshape(quoin_operator* op, const quoin_unary_sizes* sizes,
                                           quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_unary_setup(quoin_operator* op, const quoin_unary_buffers* buffers,
                                         quoin_error* error);

/* Describes a dense map in one tile. A flat tensor is NHWC with height and width 1. Fails on
 * another layout or a size that overflows. */
QUOIN_API quoin_status quoin_feature_map_dense(quoin_layout layout, size_t height, size_t width,
                                               size_t channels, quoin_feature_map* map,
                                               quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
