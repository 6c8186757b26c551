/* The operations of a graph. Include graph.h, which has the rest.
 *
 * An operation computes on the real numbers that its inputs stand for, and rounds the result to its
 * output's type and quantization. So any real operand may be F32, F16 or codes, and Quoin picks the
 * kernel. An F16 result may be kept in f32 until it leaves the program, unless QUOIN_OP_CONVERT
 * made it. Codes must have positive scales, except in constants.
 *
 * Inputs go by position. Those in [brackets] may be QUOIN_NO_VALUE, or left off the end. Those in
 * <angles> are optional lists that decide shapes: S32 or S64 unless said otherwise, and constants,
 * inputs of the program, or worked out from those and from QUOIN_OP_SHAPE. Negative axes and
 * indices count from the end, and broadcasting is NumPy's. */
#ifndef QUOIN_GRAPH_OPERATIONS_H
#define QUOIN_GRAPH_OPERATIONS_H

#include "binary.h"
#include "conv2d.h"
#include "copy.h"
#include "function.h"
#include "norm.h"
#include "pool.h"
#include "reduce.h"
#include "resize.h"
#include "rotary.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Graphs have these types too. A BOOL is a byte that is 0 or 1. */
enum { QUOIN_TYPE_S64 = 64, QUOIN_TYPE_BOOL = 65 };

typedef uint32_t quoin_value;
#define QUOIN_NO_VALUE 0U

typedef uint32_t quoin_op;
enum {
  /* Any inputs and outputs. The host runs it; for quoin_graph_split. */
  QUOIN_OP_HOST = 0,
  /* input, weights, [bias], [zero point], [scale], <the output's height and width, if transposed>.
   * 1-D or 2-D, as the constant weights have rank 3 or 4. The bias is a constant with a value for
   * each channel or one for all; if S32 with a scale of 1, it counts steps of the integer sums. An
   * S32 output gets those sums. The zero point, in the input's type, and the F32 scale replace the
   * input's own; a scale needs a float output. */
  QUOIN_OP_CONVOLUTION = 1,
  /* a, b, [bias], [zero point], [scale]: NumPy's matmul, with the others as above. */
  QUOIN_OP_PRODUCT = 2,
  /* a, b, which broadcast. S32 and S64 wrap, and division truncates. */
  QUOIN_OP_BINARY = 3,
  /* input. */
  QUOIN_OP_FUNCTION = 4,
  /* input: the same numbers in another type or quantization. They round to nearest even on the way
   * to F16 and 8-bit codes, and toward zero to S32 and S64. BOOL is whether they differ from 0. */
  QUOIN_OP_CONVERT = 5,
  /* input: the same codes, which now have the output's quantization. */
  QUOIN_OP_REINTERPRET = 6,
  /* input -> U8 codes, F32 scale, U8 zero point: one range for the whole tensor. */
  QUOIN_OP_QUANTIZE_DYNAMIC = 7,
  /* BOOL condition, a, b, which broadcast: condition ? a : b. */
  QUOIN_OP_SELECT = 8,
  /* input, with one to three spatial axes. A window that passes the padded input by less than a
   * stride still gives one output. */
  QUOIN_OP_POOL = 9,
  /* input, <axes>. */
  QUOIN_OP_REDUCE = 10,
  /* input, <F32 scales>, <sizes>, <axes>. One of scales and sizes is given and not empty. */
  QUOIN_OP_RESIZE = 11,
  /* input, <argument>. */
  QUOIN_OP_RESHAPE = 12,
  /* input, <order>: output axis i is input axis order[i]. By default the axes are reversed. */
  QUOIN_OP_TRANSPOSE = 13,
  /* input, <starts>, <ends>, <axes>, <steps>, by default along the first axes. A start is clamped
   * to the axis, and an end to one past it. An end of INT32_MAX or INT64_MAX is the far end, in
   * either direction. */
  QUOIN_OP_SLICE = 14,
  /* input, <sizes> -> the parts along `axis`. By default they are equal, but for a smaller last. */
  QUOIN_OP_SPLIT = 15,
  /* The parts along `axis`. Empty parts may have any sizes. */
  QUOIN_OP_CONCAT = 16,
  /* input, <pads: all beginnings, then all ends>, [one element, by default 0], <axes>. Negative
   * pads crop. */
  QUOIN_OP_PAD = 17,
  /* input, <shape>, with which it broadcasts. */
  QUOIN_OP_EXPAND = 18,
  /* input, S32 or S64 indices along `axis`, whose shape takes the place of that axis. */
  QUOIN_OP_GATHER = 19,
  /* input of rank 4: depth to space, or its inverse. */
  QUOIN_OP_BLOCKS = 20,
  /* input. A row of -Inf gives NaN. */
  QUOIN_OP_SOFTMAX = 21,
  /* input, [scale], [bias], [residual], [input bias] -> output, [sum]: see norm.h. The others
   * broadcast to the input's shape. */
  QUOIN_OP_NORM = 22,
  /* input, [scale], [bias], each with a value for each channel: see group_norm.h. */
  QUOIN_OP_GROUP_NORM = 23,
  /* input, cosines, sines, [S32 or S64 positions]: see rotary.h. The input is as attention's query.
   * The tables are [positions, pairs]. The positions are [batch, tokens], or one number for the
   * first token. Without them the tables are [batch, tokens, pairs]. */
  QUOIN_OP_ROTARY = 24,
  /* See quoin_attention_input -> output, [present key], [present value]. */
  QUOIN_OP_ATTENTION = 25,
  /* input -> its sizes, as an S32 or S64 vector. */
  QUOIN_OP_SHAPE = 26,
  /* <start>, <limit>, <step>, each one number of the output's type, which may be F32. */
  QUOIN_OP_RANGE = 27,
  /* NHWC input of rank 4 -> each window's maximum, and its S32 place: column * the kernel's height
   * + row. The lowest place wins a tie, and padding repeats the edge. It has `pool`'s attributes,
   * with no dilation, and at most 65536 places. */
  QUOIN_OP_ARGMAX_POOL = 28,
  /* input, its S32 places, as above. Each element becomes a window of `pool.kernel`, which is 0 but
   * at that place. */
  QUOIN_OP_UNPOOL = 29
};

/* Graphs have these beyond quoin_binary_operation and quoin_function. Tests give BOOL. */
enum {
  QUOIN_BINARY_POWER = 256,
  QUOIN_BINARY_EQUAL = 257,
  QUOIN_BINARY_LESS = 258,
  QUOIN_BINARY_LESS_OR_EQUAL = 259
};
enum { QUOIN_FUNCTION_IS_NAN = 256 };

/* In every struct of attributes, 0 is the default. */

typedef uint32_t quoin_window_padding;
enum {
  QUOIN_PADS_GIVEN = 0,
  /* The output's size is the input's over the stride, rounded up, or times it if transposed. An odd
   * pixel of padding goes to the end, or to the beginning. */
  QUOIN_PADS_SAME_UPPER = 1,
  QUOIN_PADS_SAME_LOWER = 2
};

/* By spatial axis, outermost first. A stride or dilation of 0 stands for 1. */
typedef struct quoin_window {
  quoin_layout layout; /* NHWC: the channels are the last axis. NCHW: they are axis 1. */
  quoin_window_padding padding;
  uint32_t strides[3];
  uint32_t dilations[3];
  uint32_t pads_before[3];
  uint32_t pads_after[3];
} quoin_window;

/* What a layer may do with a float input when its weights are codes. */
typedef uint32_t quoin_input_rounding;
enum {
  QUOIN_INPUT_STAYS_FLOAT = 0,
  QUOIN_INPUT_BY_ROW = 1,  /* 8-bit codes, with a range for each row, or each image. */
  QUOIN_INPUT_BY_BLOCK = 2 /* The same for each 32 inputs. For products. */
};

typedef struct quoin_op_convolution {
  quoin_window window;
  quoin_weight_layout weight_layout; /* Rank 3 has no H. */
  uint32_t groups;                   /* 0 stands for 1. */
  uint32_t transposed;
  /* If transposed: more rows and columns at the end. With a size for the output, the pads are
   * whatever gives that size, and `padding` says where an odd one goes. */
  uint32_t output_padding[2];
  quoin_input_rounding input_rounding;
} quoin_op_convolution;

typedef struct quoin_op_product {
  uint32_t transposes_a; /* Each swaps the last two axes. */
  uint32_t transposes_b;
  quoin_input_rounding input_rounding;
} quoin_op_product;

typedef struct quoin_op_function {
  quoin_function function; /* Not QUOIN_FUNCTION_TABLE. */
  float alpha;             /* As given: SiLU's is usually 1. */
  float beta;
} quoin_op_function;

typedef struct quoin_op_pool {
  quoin_window window;
  quoin_pooling pooling;
  uint32_t kernel[3]; /* 0 for the spatial axes that the input lacks, which come last. */
  uint32_t ceil_mode;
  uint32_t counts_overhang; /* Without `ceil_mode`, whatever a window passes counts as padding. */
} quoin_op_pool;

typedef struct quoin_op_reduce {
  quoin_reduction reduction;
  uint32_t drops_axes; /* Otherwise they stay, with size 1. */
  /* With no axes listed, all are reduced but for this many at the front and at the back. */
  uint32_t kept_in_front;
  uint32_t kept_at_back;
} quoin_op_reduce;

typedef uint32_t quoin_aspect;
enum { QUOIN_ASPECT_STRETCH = 0, QUOIN_ASPECT_NOT_LARGER = 1, QUOIN_ASPECT_NOT_SMALLER = 2 };

/* Positions are worked out in f32. If the shape does not change, the output is the input. */
typedef struct quoin_op_resize {
  quoin_interpolation interpolation;
  quoin_coordinates coordinates;
  quoin_aspect aspect; /* With sizes. */
  float tie_tolerance; /* These two are as in resize.h. */
  uint32_t multiplies_zero_weights;
  /* If not 0, at most 23: the step from one position to the next is rounded to so many bits after
   * the point, as in a host that works in fixed point. It follows from the sizes, not the scales.
   */
  uint32_t step_bits;
} quoin_op_resize;

typedef uint32_t quoin_reshaping;
enum {
  QUOIN_RESHAPE_TO = 0, /* The argument is the shape. One size may be -1: what is left. */
  QUOIN_RESHAPE_COPYING_ZEROS = 1, /* The same, but a 0 is the input's size along that axis. */
  QUOIN_RESHAPE_SQUEEZE = 2,       /* It lists the axes to drop; by default all of size 1. */
  QUOIN_RESHAPE_UNSQUEEZE = 3,     /* It lists the new axes of size 1. */
  QUOIN_RESHAPE_FLATTEN = 4        /* It is one axis, where a matrix's second axis begins. */
};

typedef struct quoin_op_blocks {
  quoin_layout layout;
  uint32_t size;               /* A block's side: 1 to 65536. */
  uint32_t to_depth;           /* Otherwise from depth to space. */
  uint32_t channels_outermost; /* Otherwise the depth is [row in block, column, channel]. */
} quoin_op_blocks;

typedef struct quoin_op_softmax {
  int32_t axis;
  uint32_t flattens; /* A row is all the axes from `axis` on. */
} quoin_op_softmax;

typedef struct quoin_op_norm {
  quoin_norm_function function;
  int32_t axis; /* A row is all the axes from this one on. */
  float epsilon;
} quoin_op_norm;

typedef struct quoin_op_group_norm {
  quoin_layout layout;
  uint32_t groups; /* 0: one for each channel. */
  float epsilon;
} quoin_op_group_norm;

typedef struct quoin_op_rotary {
  quoin_rotary_pairing pairing;
  uint32_t heads; /* In an input of rank 3. 0: a head has two channels for each of the tables'. */
  uint32_t pairs; /* 0: the whole head turns. */
} quoin_op_rotary;

/* The inputs of attention. All but the query are optional. */
typedef uint32_t quoin_attention_input;
enum {
  /* Each is [batch, heads, tokens, size], or [batch, tokens, heads * size], and the output is as
   * the query. Without a key and a value, the query holds all three side by side. */
  QUOIN_ATTENTION_QUERY = 0,
  QUOIN_ATTENTION_KEY = 1,
  QUOIN_ATTENTION_VALUE = 2,
  /* Added to the scores, onto which it broadcasts. Keys past its last column are hidden. */
  QUOIN_ATTENTION_MASK = 3,
  /* S32: the keys that get `padding_score` added. Flags of [batch, keys] or [batch, queries, keys]
   * with 0 for padding; or where each entry's keys end, and perhaps after those where they begin.
   */
  QUOIN_ATTENTION_PADDING = 4,
  /* [batch, key heads, room, size]. The new keys and values follow the past ones in the present
   * cache. If that is given the past one's buffer, only they are written. */
  QUOIN_ATTENTION_PAST_KEY = 5,
  QUOIN_ATTENTION_PAST_VALUE = 6,
  QUOIN_ATTENTION_LENGTHS = 7, /* S32 or S64, for each entry or for all: see quoin_length_kind. */
  /* <One number>: the present cache has room for this many keys, or for as many as the past one.
   * Without it, for the past and the new ones. */
  QUOIN_ATTENTION_ROOM = 8,
  QUOIN_ATTENTION_SINKS = 9, /* [heads], or one for all: see attention.h. */
  /* The tables of a rotary embedding for the query and the new keys, and its positions. By default
   * those follow the past keys. If `room` is the number of queries, they count up from the first.
   */
  QUOIN_ATTENTION_COSINES = 10,
  QUOIN_ATTENTION_SINES = 11,
  QUOIN_ATTENTION_POSITIONS = 12
};

typedef uint32_t quoin_length_kind;
enum {
  QUOIN_LENGTH_OF_KEYS =
      0, /* The keys are a cache, of which this many count, up to the last query. */
  QUOIN_LENGTH_OF_PAST = 1, /* The past cache holds this many. */
  /* The index of the last key, which is the last query's. A prompt with fewer keys than queries
   * ends in padding. */
  QUOIN_LENGTH_LAST_INDEX = 2
};

typedef struct quoin_op_attention {
  uint32_t heads; /* These two are for operands of rank 3. */
  uint32_t key_heads;
  float scale; /* These four are as in attention.h. The first query follows the past keys. */
  float softcap;
  uint32_t causal;
  uint32_t window;
  float padding_score;
  quoin_length_kind length_kind;
  quoin_rotary_pairing pairing;
  uint32_t lone_query_sees_all; /* Even if causal. */
  uint32_t stacks_cache;        /* Keys and values share a tensor, [2, batch, heads, room, size]. */
  /* The cache keeps its room C and drops its oldest keys, G = C - window + 1 at a time: after T
   * tokens it holds the last T - G * ceil((T - C) / G). The lengths count all T. No mask. */
  uint32_t rolls_cache;
} quoin_op_attention;

typedef struct quoin_operation {
  size_t struct_size;
  const char* name; /* For messages, or NULL. */
  const quoin_value* inputs;
  size_t input_count;
  const quoin_value* outputs;
  size_t output_count;
  quoin_op kind;
  /* A clamp on the real result of a convolution, product, binary operation or function. */
  float output_min;
  float output_max;
  /* For quoin_graph_split. Operations of the same node, other than 0, are taken or left together.
   * Those of colour 1 never share a part with those of colour 2; 0 goes with either. */
  uint32_t node;
  uint32_t colour;
  /* The member that is named after `kind`. It starts as all zeros. */
  union {
    uint32_t words[33];
    quoin_op_convolution convolution;
    quoin_op_product product;
    quoin_binary_operation binary;
    quoin_op_function function;
    quoin_op_pool pool;
    quoin_op_reduce reduce;
    quoin_op_resize resize;
    quoin_reshaping reshape;
    int32_t axis; /* Of split, concat and gather. */
    quoin_padding pad;
    quoin_op_blocks blocks;
    quoin_op_softmax softmax;
    quoin_op_norm norm;
    quoin_op_group_norm group_norm;
    quoin_op_rotary rotary;
    quoin_op_attention attention;
  } as;
} quoin_operation;
/* clang-format off */
#define QUOIN_OPERATION_INIT \
  {sizeof(quoin_operation), NULL, NULL, 0, NULL, 0, QUOIN_OP_HOST, -INFINITY, INFINITY, 0, 0, {{0}}}
/* clang-format on */
QUOIN_GRAPH_API quoin_status quoin_operation_init(quoin_operation* operation, size_t size,
                                                  quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
