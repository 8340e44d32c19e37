// Questions that many rewrites ask of a graph.
#ifndef FOLDC_PASSES_SIMPLIFY_MATCH_H_
#define FOLDC_PASSES_SIMPLIFY_MATCH_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// Whether `node` is one of the standard operators in `ops`, which lists them between spaces.
bool IsAnyOf(const Node& node, std::string_view ops);

// Whether each element of the result depends only on the operands' elements at its own position,
// after broadcasting.
bool IsElementwise(const Node& node);

// The node that makes an input of `reader`, if a pattern may take it in: it lies in the same graph
// and the user did not ask to keep it. Else null.
Node* Feeder(const Node& reader, int index, const Rewriter& rewriter);
// The same if it is one of `ops`.
Node* Feeder(const Node& reader, int index, std::string_view ops, const Rewriter& rewriter);
// The same if, besides, nothing else reads that input.
Node* SoleFeeder(const Node& reader, int index, std::string_view ops, const Rewriter& rewriter);

// The value of a numeric constant with one element.
std::optional<double> ScalarOf(const Value* value);

// For a Pow or a Mul, or null.
bool IsSquareOf(const Node* square, const Value* value);

// Whether a literal in a model stands for `exact`, which its type and its author rounded.
bool IsAbout(double literal, double exact, DType type);

// Whether broadcasting `operand` against `target` surely gives the shape of `target`.
bool BroadcastsInto(const Type& operand, const Type& target);

// The bytes that stay in the file when one reader swaps `constant` for a changed copy.
int64_t BytesLeftBehind(const Value& constant);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIMPLIFY_MATCH_H_
