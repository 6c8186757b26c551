/* Whole networks: a graph is compiled to a program, which sessions run. These functions are in
 * libquoin_graph. graph_operations.h lists the operations, and docs/graph.md shows the way.
 *
 * base.h's rules for errors and structs hold here too. Beyond them:
 * - A call that fails changes nothing, unless it says otherwise.
 * - A graph or a session takes one call at a time, but calls that take a const one may overlap. A
 *   program never changes, and any number of threads may use it.
 * - Weights, operators and tensors come from the context's allocator. Lists and plans, which are
 *   small, come from the C++ heap. Either may fail, with QUOIN_OUT_OF_MEMORY. */
#ifndef QUOIN_GRAPH_H
#define QUOIN_GRAPH_H

#include "graph_operations.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One more status: the caller has stopped a run. */
enum { QUOIN_CANCELLED = 5 };

/* ---- Graphs */

typedef struct quoin_graph quoin_graph;

#define QUOIN_GRAPH_MAX_RANK 12
#define QUOIN_GRAPH_MAX_SIZE 0x1000000 /* The most values in a graph, and the most operations. */
#define QUOIN_OPEN (-1)                /* A rank or a size that only a run knows. */

/* Bits of a value's `flags`. */
enum {
  /* The rank and sizes only guide tuning. Without this, a shape that differs from them is an error.
   */
  QUOIN_VALUE_SHAPE_IS_A_GUESS = 1
};

/* A tensor. The elements of U4, S4, U8, S8 and S32 are codes, which stand for
 * (code - zero point) * scale. The defaults make that the integer itself. */
typedef struct quoin_value_desc {
  size_t struct_size;
  /* F32, F16, S8, U8, S32, S64 or BOOL. A constant may be U4 or S4 too. NONE, for any other type,
   * may only pass between QUOIN_OP_HOST operations. */
  quoin_type type;
  int32_t rank;        /* Or QUOIN_OPEN: operations work out the shapes of their outputs. */
  const int64_t* dims; /* `rank` sizes, each of which may be QUOIN_OPEN. NULL: all are. */
  const char* name;    /* For messages, or NULL. */
  /* A constant's elements, in row-major order, with the low nibble first. It needs a fixed shape,
   * and any address will do if it is empty. Up to 4,096 bytes are copied, unless they are
   * blockwise. Others must last while the graph is compiled or split: see quoin_program_reads too.
   */
  const void* data;
  quoin_quantization quantization; /* For the whole tensor, unless the arrays below replace it. */
  /* `parameter_count` scales, and zero points of one byte each, signed if the codes are. Either may
   * be NULL. Without a `block_size` there is one for each index along `axis`, and they are copied.
   * With one, for constants only, they have the value's shape but for ceil(size / block_size) along
   * `axis`, and are held as `data` is. */
  const void* scales;
  const void* zero_points;
  size_t parameter_count;
  quoin_type scale_type; /* F32 or F16. */
  int32_t axis;          /* Negative counts from the end. */
  uint32_t block_size;
  uint32_t flags;
  size_t row_stride; /* For a blockwise matrix: the bytes from one row to the next. 0: dense. */
  /* Constants with the same identity, other than 0, hold the same elements in the same shape.
   * Programs that share a quoin_weight_cache pack those once. */
  uint64_t identity;
} quoin_value_desc;
/* clang-format off */
#define QUOIN_VALUE_DESC_INIT \
  {sizeof(quoin_value_desc), QUOIN_TYPE_F32, QUOIN_OPEN, NULL, NULL, NULL, {0, 1.0f}, NULL, NULL, \
   0, QUOIN_TYPE_F32, 0, 0, 0, 0, 0}
/* clang-format on */
QUOIN_GRAPH_API quoin_status quoin_value_desc_init(quoin_value_desc* desc, size_t size,
                                                   quoin_error* error);

/* Makes an empty graph. Its programs and their sessions use `context`, which is copied. */
QUOIN_GRAPH_API quoin_status quoin_graph_create(const quoin_context* context, quoin_graph** graph,
                                                quoin_error* error);

/* Values are numbered from 1, in the order in which they are added. */
QUOIN_GRAPH_API quoin_status quoin_graph_add_value(quoin_graph* graph, const quoin_value_desc* desc,
                                                   quoin_value* value, quoin_error* error);

/* Operations are numbered from 0, and may be added in any order. Only one may write a value. This
 * checks the operation's form; its types and shapes are checked by split and by compiling. */
QUOIN_GRAPH_API quoin_status quoin_graph_add_operation(quoin_graph* graph,
                                                       const quoin_operation* operation,
                                                       quoin_error* error);

/* NULL is allowed, here and in the other delete functions. Programs do not need their graph. */
QUOIN_GRAPH_API void quoin_graph_delete(quoin_graph* graph);

/* ---- Sharing a graph with a host that has kernels of its own */

/* Bits of quoin_split_desc's `flags`. */
enum {
  QUOIN_SPLIT_TAKE_ALL = 1,   /* Also what would not pay. */
  QUOIN_SPLIT_LEAVE_FLOAT = 2 /* Leave what has no quantized input, weight or output. */
};

typedef struct quoin_split_desc {
  size_t struct_size;
  const quoin_value* outputs; /* The values that leave the graph. */
  size_t output_count;
  /* Called once for each operation, in order. If Quoin takes it, `reason` is NULL and `part` names
   * its group: each group can be one program, with no path from it through the host back to it.
   * Otherwise `reason` says why not, and lasts for the call. */
  void (*report)(void* report_data, size_t operation, size_t part, const char* reason);
  void* report_data;
  size_t flags;
} quoin_split_desc;
#define QUOIN_SPLIT_DESC_INIT \
  { sizeof(quoin_split_desc), NULL, 0, NULL, NULL, 0 }
QUOIN_GRAPH_API quoin_status quoin_split_desc_init(quoin_split_desc* desc, size_t size,
                                                   quoin_error* error);

/* Says which operations Quoin can run and would gain on, where the host runs the others and those
 * of kind QUOIN_OP_HOST. A value that nothing makes is an input. It packs no weights. */
QUOIN_GRAPH_API quoin_status quoin_graph_split(const quoin_graph* graph,
                                               const quoin_split_desc* desc, quoin_error* error);

/* ---- Programs */

typedef struct quoin_program quoin_program;

/* Packed weights that programs share. Any number of threads may use it, with contexts of the same
 * level. It may be deleted before its programs. */
typedef struct quoin_weight_cache quoin_weight_cache;
QUOIN_GRAPH_API quoin_status quoin_weight_cache_create(quoin_weight_cache** cache,
                                                       quoin_error* error);
QUOIN_GRAPH_API void quoin_weight_cache_delete(quoin_weight_cache* cache);

typedef struct quoin_program_desc {
  size_t struct_size;
  /* The program computes `outputs` from `inputs` and constants, with the operations that this
   * takes. Either list may name values from the middle of the graph. */
  const quoin_value* inputs;
  size_t input_count;
  const quoin_value* outputs;
  size_t output_count;
  size_t flags;              /* QUOIN_FLAG_F32_WINOGRAD and QUOIN_FLAG_F32_AS_BF16. */
  quoin_weight_cache* cache; /* Or NULL. */
  /* Passes to leave out, as names from quoin_pass_name with commas between, or "all". */
  const char* skipped_passes;
  /* Optional. Gets the graph as text at the start, where `pass` is "", and after each pass. */
  void (*print)(void* callback_data, const char* pass, const char* text);
  /* Optional. Gets each constant as soon as the program is done with it, so that few are ever held
   * twice. Constants that it has got stay released if the call then fails. */
  void (*release)(void* callback_data, quoin_value constant);
  void* callback_data;
} quoin_program_desc;
#define QUOIN_PROGRAM_DESC_INIT \
  { sizeof(quoin_program_desc), NULL, 0, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL }
QUOIN_GRAPH_API quoin_status quoin_program_desc_init(quoin_program_desc* desc, size_t size,
                                                     quoin_error* error);

/* Checks and optimizes the graph, and packs its weights. A message names the operation or value. */
QUOIN_GRAPH_API quoin_status quoin_program_create(const quoin_graph* graph,
                                                  const quoin_program_desc* desc,
                                                  quoin_program** program, quoin_error* error);

/* 1 if runs read this constant where it lies, so that it must outlive the program. Else 0. */
QUOIN_GRAPH_API int quoin_program_reads(const quoin_program* program, quoin_value constant);

/* 1 if reshape reads the elements of input number `input`, because shapes depend on them. */
QUOIN_GRAPH_API int quoin_program_plans_with(const quoin_program* program, size_t input);

QUOIN_GRAPH_API size_t quoin_program_step_count(const quoin_program* program);

/* Delete its sessions first. */
QUOIN_GRAPH_API void quoin_program_delete(quoin_program* program);

/* The static name of optional pass number `index`, in their order, or NULL past the last. */
QUOIN_GRAPH_API const char* quoin_pass_name(size_t index);

/* ---- Sessions */

typedef struct quoin_session quoin_session;

/* A dense, row-major tensor. */
typedef struct quoin_tensor {
  size_t rank;
  const int64_t* dims;
  const void* data;
} quoin_tensor;

/* Bits of quoin_session_desc's `flags`. */
enum { QUOIN_SESSION_CALLERS_WORKSPACE = 1 /* Each run brings the memory for inner tensors. */ };

typedef struct quoin_session_desc {
  size_t struct_size;
  size_t max_threads; /* The most threads a run may use; 1 to 65535. */
  size_t flags;
} quoin_session_desc;
#define QUOIN_SESSION_DESC_INIT \
  { sizeof(quoin_session_desc), 1, 0 }
QUOIN_GRAPH_API quoin_status quoin_session_desc_init(quoin_session_desc* desc, size_t size,
                                                     quoin_error* error);

/* `desc` may be NULL, for the defaults. */
QUOIN_GRAPH_API quoin_status quoin_session_create(const quoin_program* program,
                                                  const quoin_session_desc* desc,
                                                  quoin_session** session, quoin_error* error);

/* What reshape reports. It stays valid until the next reshape. */
typedef struct quoin_session_plan {
  const quoin_tensor* outputs; /* Their shapes. `data` is NULL. */
  size_t workspace_size;       /* In bytes, at any alignment. */
} quoin_session_plan;

/* Plans for these shapes of the inputs. It reads `data` only where quoin_program_plans_with says
 * so. Recent plans are kept, and going back to one allocates nothing. `plan` may be NULL. After a
 * failure the session has no shape until the next good reshape. */
QUOIN_GRAPH_API quoin_status quoin_session_reshape(quoin_session* session,
                                                   const quoin_tensor* inputs, size_t input_count,
                                                   quoin_session_plan* plan, quoin_error* error);

typedef struct quoin_session_buffers {
  size_t struct_size;
  const void* const* inputs; /* In the program's order. An empty tensor may be NULL. */
  size_t input_count;
  /* They may overlap inputs, but not each other. An input that would be overwritten too early is
   * copied first, and the first run that needs room for that allocates it. */
  void* const* outputs;
  size_t output_count;
  void* workspace; /* With QUOIN_SESSION_CALLERS_WORKSPACE. */
  size_t workspace_size;
  const quoin_executor* executor; /* NULL: the caller's thread. */
  /* Optional. Asked before each step; anything but 0 ends the run with QUOIN_CANCELLED. */
  int (*should_stop)(void* stop_data);
  void* stop_data;
  double* step_seconds; /* Optional: gets the time of each of quoin_program_step_count steps. */
} quoin_session_buffers;
#define QUOIN_SESSION_BUFFERS_INIT \
  { sizeof(quoin_session_buffers), NULL, 0, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL }
QUOIN_GRAPH_API quoin_status quoin_session_buffers_init(quoin_session_buffers* buffers, size_t size,
                                                        quoin_error* error);

/* Computes, and allocates nothing. QUOIN_INVALID_STATE without a good reshape, or if an input that
 * reshape read has changed. After a failure or a cancel the outputs may be partly written. */
QUOIN_GRAPH_API quoin_status quoin_session_run(quoin_session* session,
                                               const quoin_session_buffers* buffers,
                                               quoin_error* error);

/* A step in the current plan. The pointers stay valid until the session's next call. */
typedef struct quoin_step {
  const size_t* operations; /* The graph's operations that it stands for, the main one first. */
  size_t operation_count;
  const char*
      kernels;        /* What it runs, in words meant for people. NULL if the plan leaves it out. */
  quoin_tensor input; /* The shapes of its first input and output. */
  quoin_tensor output;
} quoin_step;

QUOIN_GRAPH_API quoin_status quoin_session_describe_step(quoin_session* session, size_t index,
                                                         quoin_step* step, quoin_error* error);

QUOIN_GRAPH_API void quoin_session_delete(quoin_session* session);

#ifdef __cplusplus
}
#endif
#endif
