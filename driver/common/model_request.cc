#include "driver/common/model_request.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "compiler/tensor/elements.h"
#include "driver/common/dim_flag.h"
#include "driver/common/tensor_file.h"
#include "driver/common/usage.h"

namespace foldc {
namespace {

constexpr std::string_view kSeparators = "=:";

// Inputs with defaults can be thousands, so they are listed only if there are no others.
std::string InputList(const Graph& graph) {
  std::vector<std::string> names;
  for (const bool with_defaults : {false, true}) {
    for (const Port& port : graph.input_ports()) {
      if (port.default_value.has_value() != with_defaults) continue;
      names.push_back(absl::StrCat(Quoted(port.name), " ", port.declared.ToString()));
    }
    if (!names.empty()) return absl::StrCat("its inputs are ", absl::StrJoin(names, ", "));
  }
  return "it has no inputs";
}

std::optional<int> OnlyRequiredInput(const Graph& graph) {
  std::optional<int> only;
  for (int i = 0; i < std::ssize(graph.input_ports()); ++i) {
    if (graph.input_ports()[i].default_value) continue;
    if (only) return std::nullopt;
    only = i;
  }
  return only;
}

bool IsFile(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// The shape that `count` numbers have as this input. A single number fills a fixed shape.
std::optional<Shape> ShapeOfNumbers(const Type& declared, int64_t count) {
  if (!declared.dims) return count == 1 ? Shape() : Shape{count};
  Shape shape;
  for (const Dim& dim : *declared.dims) shape.push_back(dim.is_number() ? dim.number() : 1);
  const std::optional<int64_t> fixed = CheckedCount(shape);
  if (!fixed) return std::nullopt;
  if (count == 1 || count == fixed) return shape;
  const auto is_open = [](const Dim& dim) { return !dim.is_number(); };
  if (std::ranges::count_if(*declared.dims, is_open) != 1 || *fixed == 0 || count % *fixed != 0) {
    return std::nullopt;
  }
  shape[std::ranges::find_if(*declared.dims, is_open) - declared.dims->begin()] = count / *fixed;
  return shape;
}

// Nothing unless `text` is a list of numbers. Integers stay exact.
std::optional<Tensor> ParseNumbers(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Ints integers;
  std::vector<double> reals;
  for (std::string_view word : absl::StrSplit(text, ',')) {
    if (word == "true" || word == "True") word = "1";
    if (word == "false" || word == "False") word = "0";
    if (!absl::SimpleAtod(word, &reals.emplace_back())) return std::nullopt;
    if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) integers.push_back(integer);
  }
  if (integers.size() == reals.size()) return Tensor::Vector(integers);
  return Tensor::Of<double>({std::ssize(reals)}, reals);
}

absl::StatusOr<Tensor> ParseValue(const Port& port, std::string_view text) {
  const DType type = port.declared.dtype;
  if (!port.declared.is_tensor()) return BadUsage("input ", Quoted(port.name), " is no tensor");
  const std::optional<Tensor> numbers = ParseNumbers(text);
  if (!numbers) {
    FOLDC_ASSIGN_OR_RETURN(const Datum stored, ReadInputFile(port, text));
    return stored.tensor();
  }
  const std::optional<Shape> shape = ShapeOfNumbers(port.declared, numbers->count());
  if (!shape || !IsNumeric(type)) {
    return BadUsage(numbers->count(), " numbers do not fill ", port.declared.ToString());
  }
  FOLDC_ASSIGN_OR_RETURN(const Tensor typed, Cast(*numbers, type));
  if (!IsFloat(type) && ToDoubles(typed) != ToDoubles(*numbers)) {
    return BadUsage("the value does not fit ", type, ", which the model takes");
  }
  if (typed.count() == Count(*shape)) return typed.Reshaped(*shape);
  FOLDC_ASSIGN_OR_RETURN(Tensor filled, Tensor::Allocate(numbers->dtype(), *shape));
  std::ranges::fill(filled.mutable_values<uint64_t>(), numbers->at<uint64_t>(0));
  return Cast(filled, type);
}

absl::StatusOr<Shape> ParseShape(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Shape shape;
  Shape known;
  for (const std::string_view word : absl::StrSplit(text, absl::ByAnyChar(",xX"))) {
    if (text.empty()) break;  // A scalar's shape.
    int64_t size = -1;
    if (word != "?" && (!absl::SimpleAtoi(word, &size) || size < -1)) {
      return WithRemedy(BadUsage(Quoted(word), " is not a size"),
                        "write a shape as NAME:1,3,224,224 or NAME=1x3x224x224");
    }
    shape.push_back(size);
    if (size >= 0) known.push_back(size);
  }
  if (!CheckedCount(known)) return BadUsage("the shape has too many elements");
  return shape;
}

absl::Status AddShape(const Graph& graph, std::string_view argument, OptimizeOptions& options) {
  FOLDC_ASSIGN_OR_RETURN(InputShape shape, ParseInputShape(graph, argument));
  options.input_shapes.push_back(std::move(shape));
  return absl::OkStatus();
}

absl::Status AddValue(const Graph& graph, std::string_view argument, OptimizeOptions& options) {
  FOLDC_ASSIGN_OR_RETURN(const InputArgument split, SplitInputArgument(graph, argument));
  const Port port = PinnedPort(graph.input_ports()[split.input], options.input_shapes);
  FOLDC_ASSIGN_OR_RETURN(Tensor value, ParseValue(port, split.text));
  options.input_values.push_back({port.name, std::move(value)});
  return absl::OkStatus();
}

absl::Status About(absl::Status status, std::string_view flag, std::string_view argument) {
  return WithSubject(std::move(status), absl::StrCat(flag, " ", Quoted(argument)));
}

// The arguments of one flag, by the input that they are for.
using ArgumentsByInput = std::map<int, std::vector<std::string>>;

absl::StatusOr<ArgumentsByInput> ByInput(const Graph& graph, std::string_view flag,
                                         absl::Span<const std::string> arguments) {
  ArgumentsByInput by_input;
  for (const std::string& argument : arguments) {
    const absl::StatusOr<InputArgument> split = SplitInputArgument(graph, argument);
    if (!split.ok()) return About(split.status(), flag, argument);
    by_input[split->input].push_back(argument);
  }
  return by_input;
}

size_t MostForOneInput(const ArgumentsByInput& by_input) {
  size_t most = 1;
  for (const auto& [input, arguments] : by_input) most = std::max(most, arguments.size());
  return most;
}

absl::StatusOr<std::vector<std::string>> OfSet(const Graph& graph, const ArgumentsByInput& by_input,
                                               std::string_view what, size_t set, size_t count) {
  std::vector<std::string> chosen;
  for (const auto& [input, given] : by_input) {
    if (given.size() != 1 && given.size() != count) {
      return WithRemedy(BadUsage("input ", Quoted(graph.input_ports()[input].name), " has ",
                                 given.size(), " ", what, "s, but another has ", count),
                        absl::StrCat("give each input one ", what, ", or one for every shape set"));
    }
    chosen.push_back(given[set % given.size()]);
  }
  return chosen;
}

absl::Status CheckOneEach(const Graph& graph, std::string_view flag,
                          absl::Span<const std::string> arguments) {
  FOLDC_ASSIGN_OR_RETURN(const ArgumentsByInput by_input, ByInput(graph, flag, arguments));
  for (const auto& [input, given] : by_input) {
    if (std::ranges::count(given, given[0]) == std::ssize(given)) continue;
    return WithRemedy(BadUsage(flag, " is given ", given.size(), " times for input ",
                               Quoted(graph.input_ports()[input].name)),
                      "give it once; only compile takes several shape sets");
  }
  return absl::OkStatus();
}

// A runner tells the sets apart by the shapes of the inputs that are left.
absl::Status CheckDistinct(absl::Span<const OptimizeOptions> sets) {
  const auto is_same_value = [](const InputValue& a, const InputValue& b) {
    return a.value.IsIdenticalTo(b.value);
  };
  std::map<std::vector<Shape>, const OptimizeOptions*> by_shapes;
  for (const OptimizeOptions& set : sets) {
    std::vector<Shape> shapes;
    for (const InputShape& input : set.input_shapes) {
      if (std::ranges::count(set.input_values, input.name, &InputValue::name) == 0) {
        shapes.push_back(input.shape);
      }
    }
    const OptimizeOptions& first = *by_shapes.try_emplace(shapes, &set).first->second;
    if (std::ranges::equal(first.input_values, set.input_values, is_same_value)) continue;
    return WithRemedy(
        BadUsage("two shape sets differ only in --input-value, so no runner can tell them apart"),
        "compile the model once for each value, or leave that --input-value out");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<InputArgument> SplitInputArgument(const Graph& graph, std::string_view argument) {
  std::optional<InputArgument> longest;
  for (int i = 0; i < std::ssize(graph.input_ports()); ++i) {
    const std::string& name = graph.input_ports()[i].name;
    if (argument.size() <= name.size() || !argument.starts_with(name) ||
        kSeparators.find(argument[name.size()]) == std::string_view::npos) {
      continue;
    }
    const std::string_view text = argument.substr(name.size() + 1);
    if (!longest || text.size() < longest->text.size()) longest = {.input = i, .text = text};
  }
  if (longest) return *longest;
  const size_t separator = argument.find_last_of(kSeparators);
  if (separator != std::string_view::npos && !IsFile(argument)) {
    return WithRemedy(BadUsage("the model has no input ", Quoted(argument.substr(0, separator))),
                      InputList(graph));
  }
  if (const std::optional<int> only = OnlyRequiredInput(graph)) {
    return InputArgument{.input = *only, .text = argument};
  }
  return WithRemedy(BadUsage("it does not say which input is meant"),
                    absl::StrCat("put NAME= in front; ", InputList(graph)));
}

absl::StatusOr<InputShape> ParseInputShape(const Graph& graph, std::string_view argument) {
  FOLDC_ASSIGN_OR_RETURN(const InputArgument split, SplitInputArgument(graph, argument));
  FOLDC_ASSIGN_OR_RETURN(Shape shape, ParseShape(split.text));
  const Port& port = graph.input_ports()[split.input];
  if (port.declared.dims && port.declared.dims->size() != shape.size()) {
    return BadUsage("input ", Quoted(port.name), " is ", port.declared.ToString(), ": it has ",
                    port.declared.rank(), " dimensions, not ", shape.size());
  }
  return InputShape{port.name, std::move(shape)};
}

Port PinnedPort(Port port, absl::Span<const InputShape> shapes) {
  for (const InputShape& pinned : shapes) {
    if (pinned.name != port.name) continue;
    Dims dims = port.declared.dims.value_or(Dims());
    dims.resize(pinned.shape.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (pinned.shape[axis] >= 0) dims[axis] = pinned.shape[axis];
    }
    port.declared.dims = std::move(dims);
  }
  return port;
}

absl::StatusOr<OptimizeOptions> ResolveRequest(const ModelRequest& request, const Graph& graph) {
  FOLDC_RETURN_IF_ERROR(CheckOneEach(graph, "--input-shape", request.input_shapes));
  FOLDC_RETURN_IF_ERROR(CheckOneEach(graph, "--input-value", request.input_values));
  OptimizeOptions options{.freeze_initializers = request.freeze_initializers,
                          .outputs = request.outputs};
  for (const std::string& shape : request.input_shapes) {
    FOLDC_RETURN_IF_ERROR(About(AddShape(graph, shape, options), "--input-shape", shape));
  }
  for (const std::string& value : request.input_values) {
    FOLDC_RETURN_IF_ERROR(About(AddValue(graph, value, options), "--input-value", value));
  }
  for (const std::string& dim : request.dims) {
    FOLDC_RETURN_IF_ERROR(About(AddDim(graph, dim, options), "--dim", dim));
  }
  return options;
}

absl::StatusOr<std::vector<OptimizeOptions>> ResolveShapeSets(const ModelRequest& request,
                                                              const Graph& graph) {
  FOLDC_ASSIGN_OR_RETURN(const auto shapes, ByInput(graph, "--input-shape", request.input_shapes));
  FOLDC_ASSIGN_OR_RETURN(const auto values, ByInput(graph, "--input-value", request.input_values));
  const size_t count = std::max(MostForOneInput(shapes), MostForOneInput(values));
  std::vector<OptimizeOptions> sets;
  for (size_t set = 0; set < count; ++set) {
    ModelRequest one = request;
    FOLDC_ASSIGN_OR_RETURN(one.input_shapes, OfSet(graph, shapes, "shape", set, count));
    FOLDC_ASSIGN_OR_RETURN(one.input_values, OfSet(graph, values, "value", set, count));
    FOLDC_ASSIGN_OR_RETURN(sets.emplace_back(), ResolveRequest(one, graph));
  }
  FOLDC_RETURN_IF_ERROR(CheckDistinct(sets));
  return sets;
}

std::vector<std::string> FilesNamedIn(absl::Span<const std::string> arguments, const Graph& graph) {
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    const absl::StatusOr<InputArgument> split = SplitInputArgument(graph, argument);
    std::error_code ignored;
    if (split.ok() && std::filesystem::is_regular_file(split->text, ignored)) {
      files.emplace_back(split->text);
    }
  }
  return files;
}

}  // namespace foldc
