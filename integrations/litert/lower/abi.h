// The part of LiteRT's C ABI that the delegate uses, since no wheel has its headers. A struct that
// only LiteRT allocates may end early. test/abi_test.cc compares all this with the real headers.
#ifndef QUOIN_LITERT_LOWER_ABI_H
#define QUOIN_LITERT_LOWER_ABI_H

#include <cstddef>
#include <cstdint>

namespace quoin_litert::abi {

enum Status : int { kOk = 0, kError = 1 };

enum Type : int {
  kFloat32 = 1,
  kInt32 = 2,
  kUInt8 = 3,
  kInt64 = 4,
  kBool = 6,
  kInt8 = 9,
  kFloat16 = 10,
  kInt4 = 18,
  kInt2 = 20
};

enum Allocation : int { kMmapRo = 1, kDynamic = 4, kPersistentRo = 5 };
enum QuantizationType : int { kNoQuantization = 0, kAffine = 1, kBlockwise = 2 };
enum DimensionType : int { kDense = 0, kCompressed = 1 };
enum Padding : int { kSame = 1, kValid = 2 };
enum Activation : int { kNoActivation = 0, kRelu = 1, kReluN1To1 = 2, kRelu6 = 3 };
enum MirrorMode : int { kReflect = 1, kSymmetric = 2 };

constexpr int kNoTensor = -1;
constexpr int kCustomOperator = 32;
constexpr int kCompositeOperator = 206;
constexpr int64_t kAllowDynamicTensors = 1;

// A count, which the elements follow in memory.
template <class Element>
struct Array {
  int size;

  const Element* begin() const { return reinterpret_cast<const Element*>(this + 1); }
  const Element* end() const { return begin() + size; }
  Element operator[](size_t index) const { return begin()[index]; }
};
using Ints = Array<int>;

struct AffineQuantization {
  const Array<float>* scale;
  const Ints* zero_point;
  int32_t quantized_dimension;
};

struct BlockwiseQuantization {
  int32_t scale;  // These two are tensors.
  int32_t zero_point;
  int32_t blocksize;
};

struct DimensionMetadata {
  DimensionType format;
  int dense_size;
  const Ints* array_segments;
  const Ints* array_indices;
};

struct Sparsity {
  const Ints* traversal_order;
  const Ints* block_map;
  const DimensionMetadata* dim_metadata;
  int dim_metadata_size;
};

struct Quantization {
  QuantizationType type;
  const void* params;
};

struct Tensor {
  Type type;
  void* data;
  const Ints* dims;
  int32_t params[2];
  Allocation allocation_type;
  size_t bytes;
  const void* allocation;
  const char* name;
  void* delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  Quantization quantization;
  const Sparsity* sparsity;
  const Ints* dims_signature;
};

struct Node {
  const Ints* inputs;
  const Ints* outputs;
  const Ints* intermediates;
  Ints* temporaries;
  void* user_data;
  const void* builtin_data;
  const void* custom_initial_data;
  int custom_initial_data_size;
  const void* delegate;
  bool might_have_side_effect;
};

struct Context;

struct Registration {
  void* (*init)(Context*, const char* buffer, size_t length);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  void* registration_external;
  void* async_kernel;
  uint64_t inplace_operator;
};

struct Delegate {
  void* data_;
  Status (*Prepare)(Context*, Delegate*);
  void* CopyFromBufferHandle;
  void* CopyToBufferHandle;
  void* FreeBufferHandle;
  int64_t flags;
  void* opaque_delegate_builder;
};

struct DelegateParams {
  Delegate* delegate;
  const Ints* nodes_to_replace;
  const Ints* input_tensors;
  const Ints* output_tensors;
};

struct Context {
  size_t tensors_size;
  Status (*GetExecutionPlan)(Context*, Ints** plan);
  Tensor* tensors;
  void* impl_;
  Status (*ResizeTensor)(Context*, Tensor*, Ints* dims_from_malloc);
  void (*ReportError)(Context*, const char* format, ...);
  void* AddTensors;
  Status (*GetNodeAndRegistration)(Context*, int index, Node**, Registration**);
  Status (*ReplaceNodeSubsetsWithDelegateKernels)(Context*, Registration, const Ints* nodes,
                                                  Delegate*);
  int recommended_num_threads;
  void* GetExternalContext;
  void* SetExternalContext;
  bool allow_fp32_relax_to_fp16;
  void* profiler;
  void* AllocatePersistentBuffer;
  void* AllocateBufferForEval;
  void* RequestScratchBufferInArena;
  void* GetScratchBuffer;
  void* ResizeTensorExplicit;
  Status (*PreviewDelegatePartitioning)(Context*, const Ints* nodes, DelegateParams** parts,
                                        int* count);
};

// What a node's `builtin_data` points to. Some operators have a lone Activation, MirrorMode, int,
// bool or float there instead.

struct ConvParams {
  Padding padding;
  int stride_width;
  int stride_height;
  Activation activation;
  int dilation_width_factor;
  int dilation_height_factor;
};

struct DepthwiseConvParams {
  Padding padding;
  int stride_width;
  int stride_height;
  int depth_multiplier;
  Activation activation;
  int dilation_width_factor;
  int dilation_height_factor;
};

struct TransposeConvParams {
  Padding padding;
  int stride_width;
  int stride_height;
  Activation activation;
};

struct PoolParams {
  Padding padding;
  int stride_width;
  int stride_height;
  int filter_width;
  int filter_height;
  Activation activation;
};

struct FullyConnectedParams {
  Activation activation;
  int weights_format;
  bool keep_num_dims;
};

struct BatchMatMulParams {
  bool adj_x;
  bool adj_y;
};

struct ConcatenationParams {
  int axis;
  Activation activation;
};

struct ResizeParams {
  bool align_corners;
  bool half_pixel_centers;
};

struct ListParams {  // Of RESHAPE and SQUEEZE.
  int32_t items[8];
  int count;
};

struct PackParams {  // Of UNPACK too.
  int values_count;
  int axis;
};

struct GatherParams {
  int axis;
  int batch_dims;
};

struct StridedSliceParams {
  int begin_mask;
  int end_mask;
  int ellipsis_mask;
  int new_axis_mask;
  int shrink_axis_mask;
  bool offset;
};

struct VarHandleParams {
  const char* container;
  const char* shared_name;
};

struct CompositeParams {
  const char* name;
  int32_t subgraph_index;
  int32_t version;
  const uint8_t* attributes;
  size_t attributes_size;
};

}  // namespace quoin_litert::abi
#endif
