// Compiles only if lower/abi.h agrees with TensorFlow Lite's own headers. Those of release 2.14
// lack composites, blocks and int2, which test_litert_operators.py runs in the wheel instead.
#include "../lower/abi.h"

#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/c/builtin_op_data.h>
#include <tensorflow/lite/c/common.h>

namespace ours = quoin_litert::abi;

#define RENAMED(Ours, field, Theirs, their_field)                               \
  static_assert(offsetof(ours::Ours, field) == offsetof(Theirs, their_field) && \
                sizeof(ours::Ours::field) == sizeof(Theirs::their_field))
#define FIELD(Struct, field) RENAMED(Struct, field, TfLite##Struct, field)
#define SIZE(Struct) static_assert(sizeof(ours::Struct) == sizeof(TfLite##Struct))
#define VALUE(name, theirs) static_assert(int{ours::name} == static_cast<int>(theirs))
#define LONE(Type, Theirs, field) \
  static_assert(offsetof(Theirs, field) == 0 && sizeof(Theirs::field) == sizeof(Type))

// NOLINTBEGIN(bugprone-sizeof-expression)
VALUE(kOk, kTfLiteOk);
VALUE(kError, kTfLiteError);
VALUE(kFloat32, kTfLiteFloat32);
VALUE(kInt32, kTfLiteInt32);
VALUE(kUInt8, kTfLiteUInt8);
VALUE(kInt64, kTfLiteInt64);
VALUE(kBool, kTfLiteBool);
VALUE(kInt8, kTfLiteInt8);
VALUE(kFloat16, kTfLiteFloat16);
VALUE(kInt4, kTfLiteInt4);
VALUE(kMmapRo, kTfLiteMmapRo);
VALUE(kDynamic, kTfLiteDynamic);
VALUE(kPersistentRo, kTfLitePersistentRo);
VALUE(kNoQuantization, kTfLiteNoQuantization);
VALUE(kAffine, kTfLiteAffineQuantization);
VALUE(kDense, kTfLiteDimDense);
VALUE(kCompressed, kTfLiteDimSparseCSR);
VALUE(kSame, kTfLitePaddingSame);
VALUE(kValid, kTfLitePaddingValid);
VALUE(kNoActivation, kTfLiteActNone);
VALUE(kRelu, kTfLiteActRelu);
VALUE(kReluN1To1, kTfLiteActReluN1To1);
VALUE(kRelu6, kTfLiteActRelu6);
VALUE(kReflect, kTfLiteMirrorPaddingReflect);
VALUE(kSymmetric, kTfLiteMirrorPaddingSymmetric);
VALUE(kNoTensor, kTfLiteOptionalTensor);
VALUE(kCustomOperator, kTfLiteBuiltinCustom);
VALUE(kAllowDynamicTensors, kTfLiteDelegateFlagsAllowDynamicTensors);

static_assert(offsetof(TfLiteIntArray, data) == sizeof(ours::Ints));
static_assert(offsetof(TfLiteFloatArray, data) == sizeof(ours::Array<float>));

// The delegate allocates these, or steps through arrays of them.
SIZE(Tensor);
SIZE(Node);
SIZE(Registration);
SIZE(Delegate);
SIZE(DelegateParams);
SIZE(DimensionMetadata);

FIELD(AffineQuantization, scale);
FIELD(AffineQuantization, zero_point);
FIELD(AffineQuantization, quantized_dimension);

FIELD(DimensionMetadata, format);
FIELD(DimensionMetadata, dense_size);
FIELD(DimensionMetadata, array_segments);
FIELD(DimensionMetadata, array_indices);

FIELD(Sparsity, traversal_order);
FIELD(Sparsity, block_map);
FIELD(Sparsity, dim_metadata);
FIELD(Sparsity, dim_metadata_size);

FIELD(Quantization, type);
FIELD(Quantization, params);

FIELD(Tensor, type);
FIELD(Tensor, data);
FIELD(Tensor, dims);
FIELD(Tensor, allocation_type);
FIELD(Tensor, bytes);
FIELD(Tensor, allocation);
FIELD(Tensor, name);
FIELD(Tensor, is_variable);
FIELD(Tensor, quantization);
FIELD(Tensor, sparsity);
FIELD(Tensor, dims_signature);

FIELD(Node, inputs);
FIELD(Node, outputs);
FIELD(Node, temporaries);
FIELD(Node, user_data);
FIELD(Node, builtin_data);
FIELD(Node, custom_initial_data);
FIELD(Node, custom_initial_data_size);
FIELD(Node, delegate);
FIELD(Node, might_have_side_effect);

FIELD(Registration, init);
FIELD(Registration, free);
FIELD(Registration, prepare);
FIELD(Registration, invoke);
FIELD(Registration, builtin_code);
FIELD(Registration, custom_name);
FIELD(Registration, version);

FIELD(Delegate, Prepare);
FIELD(Delegate, flags);

FIELD(DelegateParams, nodes_to_replace);
FIELD(DelegateParams, input_tensors);
FIELD(DelegateParams, output_tensors);

FIELD(Context, tensors_size);
FIELD(Context, GetExecutionPlan);
FIELD(Context, tensors);
FIELD(Context, ResizeTensor);
FIELD(Context, ReportError);
FIELD(Context, GetNodeAndRegistration);
FIELD(Context, ReplaceNodeSubsetsWithDelegateKernels);
FIELD(Context, recommended_num_threads);
FIELD(Context, PreviewDelegatePartitioning);

FIELD(ConvParams, padding);
FIELD(ConvParams, stride_width);
FIELD(ConvParams, stride_height);
FIELD(ConvParams, activation);
FIELD(ConvParams, dilation_width_factor);
FIELD(ConvParams, dilation_height_factor);

FIELD(DepthwiseConvParams, padding);
FIELD(DepthwiseConvParams, stride_width);
FIELD(DepthwiseConvParams, stride_height);
FIELD(DepthwiseConvParams, depth_multiplier);
FIELD(DepthwiseConvParams, activation);
FIELD(DepthwiseConvParams, dilation_width_factor);
FIELD(DepthwiseConvParams, dilation_height_factor);

FIELD(TransposeConvParams, padding);
FIELD(TransposeConvParams, stride_width);
FIELD(TransposeConvParams, stride_height);
FIELD(TransposeConvParams, activation);

FIELD(VarHandleParams, container);
FIELD(VarHandleParams, shared_name);

FIELD(PoolParams, padding);
FIELD(PoolParams, stride_width);
FIELD(PoolParams, stride_height);
FIELD(PoolParams, filter_width);
FIELD(PoolParams, filter_height);
FIELD(PoolParams, activation);

FIELD(FullyConnectedParams, activation);
FIELD(FullyConnectedParams, weights_format);
FIELD(FullyConnectedParams, keep_num_dims);

FIELD(BatchMatMulParams, adj_x);
FIELD(BatchMatMulParams, adj_y);

FIELD(ConcatenationParams, axis);
FIELD(ConcatenationParams, activation);

FIELD(PackParams, values_count);
FIELD(PackParams, axis);

FIELD(GatherParams, axis);
FIELD(GatherParams, batch_dims);

FIELD(StridedSliceParams, begin_mask);
FIELD(StridedSliceParams, end_mask);
FIELD(StridedSliceParams, ellipsis_mask);
FIELD(StridedSliceParams, new_axis_mask);
FIELD(StridedSliceParams, shrink_axis_mask);
FIELD(StridedSliceParams, offset);

RENAMED(ResizeParams, align_corners, TfLiteResizeBilinearParams, align_corners);
RENAMED(ResizeParams, half_pixel_centers, TfLiteResizeBilinearParams, half_pixel_centers);
RENAMED(ResizeParams, align_corners, TfLiteResizeNearestNeighborParams, align_corners);
RENAMED(ResizeParams, half_pixel_centers, TfLiteResizeNearestNeighborParams, half_pixel_centers);
RENAMED(ListParams, items, TfLiteReshapeParams, shape);
RENAMED(ListParams, count, TfLiteReshapeParams, num_dimensions);
RENAMED(ListParams, items, TfLiteSqueezeParams, squeeze_dims);
RENAMED(ListParams, count, TfLiteSqueezeParams, num_squeeze_dims);
RENAMED(PackParams, values_count, TfLiteUnpackParams, num);
RENAMED(PackParams, axis, TfLiteUnpackParams, axis);

LONE(ours::Activation, TfLiteAddParams, activation);
LONE(ours::Activation, TfLiteSubParams, activation);
LONE(ours::Activation, TfLiteMulParams, activation);
LONE(ours::Activation, TfLiteDivParams, activation);
LONE(ours::Activation, TfLiteL2NormParams, activation);
LONE(ours::MirrorMode, TfLiteMirrorPaddingParams, mode);
LONE(float, TfLiteSoftmaxParams, beta);
LONE(float, TfLiteLeakyReluParams, alpha);
LONE(bool, TfLiteGeluParams, approximate);
LONE(bool, TfLiteReducerParams, keep_dims);
LONE(int, TfLiteSplitParams, num_splits);
LONE(int, TfLiteSplitVParams, num_splits);
LONE(int, TfLiteDepthToSpaceParams, block_size);
LONE(int, TfLiteSpaceToDepthParams, block_size);
// NOLINTEND(bugprone-sizeof-expression)
