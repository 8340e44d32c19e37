// Holds the numbers in fields.h to those of ONNX's generated messages.
#include "compiler/onnx/fields.h"

#include "onnx/onnx_pb.h"
// It needs what the header above defines.
#include "onnx/onnx-data.pb.h"

namespace foldc {
namespace {

consteval bool Same(int typed, int generated) { return typed == generated; }

static_assert(Same(ModelField::kIrVersion, onnx::ModelProto::kIrVersionFieldNumber));
static_assert(Same(ModelField::kGraph, onnx::ModelProto::kGraphFieldNumber));
static_assert(Same(ModelField::kOpset, onnx::ModelProto::kOpsetImportFieldNumber));
static_assert(Same(ModelField::kFunction, onnx::ModelProto::kFunctionsFieldNumber));
static_assert(Same(OpsetField::kDomain, onnx::OperatorSetIdProto::kDomainFieldNumber));
static_assert(Same(OpsetField::kVersion, onnx::OperatorSetIdProto::kVersionFieldNumber));
static_assert(Same(GraphField::kNode, onnx::GraphProto::kNodeFieldNumber));
static_assert(Same(GraphField::kName, onnx::GraphProto::kNameFieldNumber));
static_assert(Same(GraphField::kInitializer, onnx::GraphProto::kInitializerFieldNumber));
static_assert(Same(GraphField::kInput, onnx::GraphProto::kInputFieldNumber));
static_assert(Same(GraphField::kOutput, onnx::GraphProto::kOutputFieldNumber));
static_assert(Same(GraphField::kValueInfo, onnx::GraphProto::kValueInfoFieldNumber));
static_assert(Same(GraphField::kSparseInitializer,
                   onnx::GraphProto::kSparseInitializerFieldNumber));
static_assert(Same(FunctionField::kName, onnx::FunctionProto::kNameFieldNumber));
static_assert(Same(FunctionField::kInput, onnx::FunctionProto::kInputFieldNumber));
static_assert(Same(FunctionField::kOutput, onnx::FunctionProto::kOutputFieldNumber));
static_assert(Same(FunctionField::kNode, onnx::FunctionProto::kNodeFieldNumber));
static_assert(Same(FunctionField::kOpset, onnx::FunctionProto::kOpsetImportFieldNumber));
static_assert(Same(FunctionField::kDomain, onnx::FunctionProto::kDomainFieldNumber));
static_assert(Same(FunctionField::kDefault, onnx::FunctionProto::kAttributeProtoFieldNumber));
static_assert(Same(FunctionField::kOverload, onnx::FunctionProto::kOverloadFieldNumber));
static_assert(Same(NodeField::kInput, onnx::NodeProto::kInputFieldNumber));
static_assert(Same(NodeField::kOutput, onnx::NodeProto::kOutputFieldNumber));
static_assert(Same(NodeField::kName, onnx::NodeProto::kNameFieldNumber));
static_assert(Same(NodeField::kOp, onnx::NodeProto::kOpTypeFieldNumber));
static_assert(Same(NodeField::kAttribute, onnx::NodeProto::kAttributeFieldNumber));
static_assert(Same(NodeField::kDomain, onnx::NodeProto::kDomainFieldNumber));
static_assert(Same(NodeField::kOverload, onnx::NodeProto::kOverloadFieldNumber));
static_assert(Same(AttributeField::kName, onnx::AttributeProto::kNameFieldNumber));
static_assert(Same(AttributeField::kFloat, onnx::AttributeProto::kFFieldNumber));
static_assert(Same(AttributeField::kInt, onnx::AttributeProto::kIFieldNumber));
static_assert(Same(AttributeField::kString, onnx::AttributeProto::kSFieldNumber));
static_assert(Same(AttributeField::kTensor, onnx::AttributeProto::kTFieldNumber));
static_assert(Same(AttributeField::kGraph, onnx::AttributeProto::kGFieldNumber));
static_assert(Same(AttributeField::kFloats, onnx::AttributeProto::kFloatsFieldNumber));
static_assert(Same(AttributeField::kInts, onnx::AttributeProto::kIntsFieldNumber));
static_assert(Same(AttributeField::kStrings, onnx::AttributeProto::kStringsFieldNumber));
static_assert(Same(AttributeField::kTensors, onnx::AttributeProto::kTensorsFieldNumber));
static_assert(Same(AttributeField::kGraphs, onnx::AttributeProto::kGraphsFieldNumber));
static_assert(Same(AttributeField::kType, onnx::AttributeProto::kTypeFieldNumber));
static_assert(Same(AttributeField::kReference, onnx::AttributeProto::kRefAttrNameFieldNumber));
static_assert(Same(AttributeField::kSparseTensor, onnx::AttributeProto::kSparseTensorFieldNumber));
static_assert(Same(TensorField::kDims, onnx::TensorProto::kDimsFieldNumber));
static_assert(Same(TensorField::kDType, onnx::TensorProto::kDataTypeFieldNumber));
static_assert(Same(TensorField::kSegment, onnx::TensorProto::kSegmentFieldNumber));
static_assert(Same(TensorField::kFloats, onnx::TensorProto::kFloatDataFieldNumber));
static_assert(Same(TensorField::kInt32s, onnx::TensorProto::kInt32DataFieldNumber));
static_assert(Same(TensorField::kStrings, onnx::TensorProto::kStringDataFieldNumber));
static_assert(Same(TensorField::kInt64s, onnx::TensorProto::kInt64DataFieldNumber));
static_assert(Same(TensorField::kName, onnx::TensorProto::kNameFieldNumber));
static_assert(Same(TensorField::kRaw, onnx::TensorProto::kRawDataFieldNumber));
static_assert(Same(TensorField::kDoubles, onnx::TensorProto::kDoubleDataFieldNumber));
static_assert(Same(TensorField::kUint64s, onnx::TensorProto::kUint64DataFieldNumber));
static_assert(Same(TensorField::kExternalData, onnx::TensorProto::kExternalDataFieldNumber));
static_assert(Same(TensorField::kLocation, onnx::TensorProto::kDataLocationFieldNumber));
static_assert(Same(SparseTensorField::kValues, onnx::SparseTensorProto::kValuesFieldNumber));
static_assert(Same(SparseTensorField::kIndices, onnx::SparseTensorProto::kIndicesFieldNumber));
static_assert(Same(SparseTensorField::kDims, onnx::SparseTensorProto::kDimsFieldNumber));
static_assert(Same(EntryField::kKey, onnx::StringStringEntryProto::kKeyFieldNumber));
static_assert(Same(EntryField::kValue, onnx::StringStringEntryProto::kValueFieldNumber));
static_assert(Same(ValueInfoField::kName, onnx::ValueInfoProto::kNameFieldNumber));
static_assert(Same(ValueInfoField::kType, onnx::ValueInfoProto::kTypeFieldNumber));
static_assert(Same(TypeField::kTensor, onnx::TypeProto::kTensorTypeFieldNumber));
static_assert(Same(TypeField::kSequence, onnx::TypeProto::kSequenceTypeFieldNumber));
static_assert(Same(TypeField::kDenotation, onnx::TypeProto::kDenotationFieldNumber));
static_assert(Same(TypeField::kOptional, onnx::TypeProto::kOptionalTypeFieldNumber));
static_assert(Same(TypeField::kElement, onnx::TypeProto::Tensor::kElemTypeFieldNumber));
static_assert(Same(TypeField::kShape, onnx::TypeProto::Tensor::kShapeFieldNumber));
static_assert(Same(TypeField::kElement, onnx::TypeProto::Sequence::kElemTypeFieldNumber));
static_assert(Same(TypeField::kElement, onnx::TypeProto::Optional::kElemTypeFieldNumber));
static_assert(Same(ShapeField::kDim, onnx::TensorShapeProto::kDimFieldNumber));
static_assert(Same(ShapeField::kDimValue, onnx::TensorShapeProto::Dimension::kDimValueFieldNumber));
static_assert(Same(ShapeField::kDimName, onnx::TensorShapeProto::Dimension::kDimParamFieldNumber));
static_assert(Same(ShapeField::kDimDenotation,
                   onnx::TensorShapeProto::Dimension::kDenotationFieldNumber));
static_assert(Same(ContainerField::kName, onnx::SequenceProto::kNameFieldNumber));
static_assert(Same(ContainerField::kElementKind, onnx::SequenceProto::kElemTypeFieldNumber));
static_assert(Same(ContainerField::kTensor, onnx::SequenceProto::kTensorValuesFieldNumber));
static_assert(Same(ContainerField::kSequence, onnx::SequenceProto::kSequenceValuesFieldNumber));
static_assert(Same(ContainerField::kName, onnx::OptionalProto::kNameFieldNumber));
static_assert(Same(ContainerField::kElementKind, onnx::OptionalProto::kElemTypeFieldNumber));
static_assert(Same(ContainerField::kTensor, onnx::OptionalProto::kTensorValueFieldNumber));
static_assert(Same(ContainerField::kSequence, onnx::OptionalProto::kSequenceValueFieldNumber));
static_assert(Same(AttributeKind::kFloat, onnx::AttributeProto::FLOAT));
static_assert(Same(AttributeKind::kInt, onnx::AttributeProto::INT));
static_assert(Same(AttributeKind::kString, onnx::AttributeProto::STRING));
static_assert(Same(AttributeKind::kTensor, onnx::AttributeProto::TENSOR));
static_assert(Same(AttributeKind::kGraph, onnx::AttributeProto::GRAPH));
static_assert(Same(AttributeKind::kFloats, onnx::AttributeProto::FLOATS));
static_assert(Same(AttributeKind::kInts, onnx::AttributeProto::INTS));
static_assert(Same(AttributeKind::kStrings, onnx::AttributeProto::STRINGS));
static_assert(Same(AttributeKind::kTensors, onnx::AttributeProto::TENSORS));
static_assert(Same(AttributeKind::kGraphs, onnx::AttributeProto::GRAPHS));
static_assert(Same(AttributeKind::kSparseTensor, onnx::AttributeProto::SPARSE_TENSOR));

}  // namespace
}  // namespace foldc
