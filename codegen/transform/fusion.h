// Merges stages, so that fewer kernels move fewer bytes.
#ifndef FOLDC_CODEGEN_TRANSFORM_FUSION_H_
#define FOLDC_CODEGEN_TRANSFORM_FUSION_H_

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// Merges each elementwise chain into one map.
void MergeElementwise(Pipeline& pipeline);

// Epilogues: a map that reads each element of a kernel's result at most once becomes part of that
// kernel's stores. That covers bias, activation and residual, and Reshape, Transpose and Split.
void SinkIntoProducers(Pipeline& pipeline, Storage storage);

// Makes producers write into their slice of a concat, and turns what is left into copies.
void PlaceConcats(Pipeline& pipeline, Storage storage);

// Prologues: readers compute a map's elements themselves where that is cheaper than storing them.
void InlineIntoReaders(Pipeline& pipeline);

// Maps that combine two columns of a product, as gating and rotary embeddings do, become its
// epilogue. Its columns are reordered so that those two are neighbours.
void PairColumns(Pipeline& pipeline);

// A concat of many parts requantises their bytes as it copies them.
void ConvertInConcats(Pipeline& pipeline);

// Product, softmax and product become one stage.
void FuseAttention(Pipeline& pipeline);

void RemoveDeadStages(Pipeline& pipeline);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_FUSION_H_
