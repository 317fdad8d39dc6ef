#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/stored_tensor.h"

namespace taper::pt2 {

/// The number of the layout of a tensor that is not sparse.
constexpr int64_t strided_layout = 7;

/// The dtype with this number in a .pt2 file. Throws an Error that names any that Taper lacks, such as complex64.
DType dtype_numbered(int64_t number);

/// The dtype of the real and the imaginary part, if this is the number of a complex dtype.
std::optional<DType> complex_part_dtype(int64_t number);

/// What an archive says about a parameter, a buffer or a constant. A complex one has a last axis for its two parts.
struct TensorInfo : TensorLayout {
  std::string name;  ///< The qualified name, as in the graph's signature.
  /// The zip entry with the elements. Tied or overlapping tensors, and only those, have the same one.
  std::string storage;
};

/// The tensors that the model was exported with.
struct SampleInputs {
  /// Depth first: args, then kwargs in the order they were given. Leaves that are not tensors are left out.
  std::vector<HostTensor> tensors;
  /// Why there are none, if the archive has none or they cannot be read; otherwise empty.
  std::string problem;
};

/// A file from `torch.export.save`, torch 2.9 or later. Weights stay in the mapping, and are read only on request.
/// Every Error that it throws names the file. Not for use from several threads at once.
class Archive {
 public:
  /// For any other file, throws an Error that says what it is and how to get an archive.
  explicit Archive(const std::string& path);
  Archive(const SharedBytes& file, const std::string& path);
  Archive(Archive&&) noexcept;
  Archive& operator=(Archive&&) noexcept;
  ~Archive();

  const std::string& path() const;

  /// The text of the graph's JSON, with no padding after it. Its CRC has been checked.
  SharedBytes graph_json() const;

  /// The parameters and buffers, then the constants, in the file's order.
  const std::vector<std::string>& tensor_names() const;
  /// Throws an Error if there is no such tensor, or Taper cannot read its dtype or its form. Reads no elements.
  const TensorInfo& info(std::string_view name) const;
  /// The CRC that the zip's directory gives for the tensor's storage, or 0. Reads no elements.
  uint32_t checksum(std::string_view name) const;
  /// Dense and row-major: in place in the mapping if it is stored that way, else a copy. Tied names give one pointer.
  /// The first use of a storage checks its CRC, and leaves none of its pages in memory.
  HostTensor tensor(std::string_view name) const;

  /// Never throws an Error: a model with unreadable samples still compiles.
  SampleInputs sample_inputs() const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace taper::pt2
