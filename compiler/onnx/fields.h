// Field numbers of the messages in onnx.proto and onnx-data.proto.
#ifndef FOLDC_COMPILER_ONNX_FIELDS_H_
#define FOLDC_COMPILER_ONNX_FIELDS_H_

namespace foldc {

// NOLINTBEGIN(performance-enum-size,cppcoreguidelines-use-enum-class): they are used as ints.
struct ModelField {
  enum { kIrVersion = 1, kGraph = 7, kOpset = 8, kFunction = 25 };
};
struct OpsetField {
  enum { kDomain = 1, kVersion = 2 };
};
struct GraphField {
  enum {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kInput = 11,
    kOutput = 12,
    kValueInfo = 13,
    kSparseInitializer = 15
  };
};
struct FunctionField {
  enum {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kNode = 7,
    kOpset = 9,
    kDomain = 10,
    kDefault = 11,
    kOverload = 13
  };
};
struct NodeField {
  enum { kInput = 1, kOutput = 2, kName = 3, kOp = 4, kAttribute = 5, kDomain = 7, kOverload = 8 };
};
struct AttributeField {
  enum {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kTensors = 10,
    kGraphs = 11,
    kType = 20,
    kReference = 21,
    kSparseTensor = 22
  };
};
// AttributeProto.AttributeType: up to kGraphs, one less than the field that holds the content.
struct AttributeKind {
  enum {
    kFloat = 1,
    kInt,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kInts,
    kStrings,
    kTensors,
    kGraphs,
    kSparseTensor
  };
};
struct TensorField {
  enum {
    kDims = 1,
    kDType = 2,
    kSegment = 3,
    kFloats = 4,
    kInt32s = 5,
    kStrings = 6,
    kInt64s = 7,
    kName = 8,
    kRaw = 9,
    kDoubles = 10,
    kUint64s = 11,
    kExternalData = 13,
    kLocation = 14
  };
};
struct SparseTensorField {
  enum { kValues = 1, kIndices = 2, kDims = 3 };
};
struct EntryField {
  enum { kKey = 1, kValue = 2 };
};
struct ValueInfoField {
  enum { kName = 1, kType = 2 };
};
struct TypeField {
  enum { kTensor = 1, kSequence = 4, kDenotation = 6, kOptional = 9 };
  enum { kElement = 1, kShape = 2 };  // Inside those.
};
struct ShapeField {
  enum { kDim = 1 };
  enum { kDimValue = 1, kDimName = 2, kDimDenotation = 3 };  // Inside that.
};
// SequenceProto and OptionalProto.
struct ContainerField {
  enum { kName = 1, kElementKind = 2, kTensor = 3, kSequence = 5 };
};
// NOLINTEND(performance-enum-size,cppcoreguidelines-use-enum-class)

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_FIELDS_H_
