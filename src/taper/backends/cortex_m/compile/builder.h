#pragma once

#include "taper/backends/cortex_m/compile/view.h"
#include "taper/partition/backend.h"

namespace taper::backends::cortex_m {

using Data = std::vector<std::byte>;

template <class T>
void append(Data& data, std::span<const T> items) {
  const Bytes bytes = std::as_bytes(items);
  data.insert(data.end(), bytes.begin(), bytes.end());
}

template <class Parameters>
Data data_of(const Parameters& parameters) {
  Data data;
  append(data, std::span(&parameters, 1));
  return data;
}

/// Collects steps over buffers, and then gives each buffer a place and writes the blob.
class Builder {
 public:
  /// The call's next input.
  View input(const Sizes& shape, DType dtype);
  View constant(const HostTensor& tensor);
  View temporary(const Sizes& shape, const Order& order, DType dtype = DType::i8);

  void add_step(KernelId kernel, Data parameters, std::vector<View> inputs, const View& result,
                int64_t scratch_bytes = 0);
  void copy(const View& from, const View& to);

  /// The same elements, dense in that order. A constant is reordered now, and anything else by a step if need be.
  View arranged(const View& x, const Order& order);
  View reshaped(const View& x, const Sizes& shape);

  /// The steps from now on do the work of these nodes.
  void begin_work(std::array<uint32_t, 2> nodes);
  /// Says that the last step of that work, if there was any, completed a value of the graph.
  void end_work(uint32_t value, const View& elements);

  partition::DelegateBlob finish(std::span<const View> outputs) &&;

 private:
  struct Buffer {
    enum class Kind : uint8_t { input, constant, temporary, output };

    Kind kind;
    int64_t bytes;
    /// Its place among the inputs or the outputs.
    uint32_t index = 0;
    HostTensor elements;
  };

  struct Draft {
    KernelId kernel;
    Data parameters;
    std::vector<View> inputs;
    View result;
    std::optional<View> scratch;
    Provenance provenance;
    std::optional<View> shown;
  };

  class Writer;

  View add_buffer(Buffer buffer, const Sizes& shape, const Order& order, DType dtype);

  std::vector<Buffer> buffers_;
  std::vector<Draft> steps_;
  uint32_t inputs_ = 0;
  Provenance work_;
  size_t first_of_work_ = 0;
};

}  // namespace taper::backends::cortex_m
