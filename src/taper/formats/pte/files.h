#pragma once

#include <string_view>

#include "taper/base/bytes.h"
#include "taper/base/status.h"
#include "taper/formats/pte/framing.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/wire/program_generated.h"
#include "taper/wire/signature_generated.h"

/// Readers of .pte and .ptd files. They copy nothing, so the bytes must outlive them, and start on a multiple of 16.
namespace taper::pte {

template <class Table>
using Tables = flatbuffers::Vector<flatbuffers::Offset<Table>>;

/// What both kinds of file have: segments of bytes after the FlatBuffer, some of them with names.
class SegmentedFile {
 public:
  const Tables<wire::NamedSegment>& named_data() const { return items(named_data_); }
  /// The bytes of an entry of `named_data`.
  Bytes bytes_named(const wire::NamedSegment& entry) const { return segment(entry.segment()); }
  size_t flatbuffer_bytes() const { return flatbuffer_bytes_; }

 protected:
  /// Checks that every segment lies in `area`, and that every name has a segment.
  Status set_segments(Bytes area, const Tables<wire::Segment>* segments, const Tables<wire::NamedSegment>* named_data);
  bool has_segment(uint32_t index) const { return has_index(segments_, index); }
  Bytes segment(uint32_t index) const;

  size_t flatbuffer_bytes_ = 0;

 private:
  Bytes area_;
  const Tables<wire::Segment>* segments_ = nullptr;
  const Tables<wire::NamedSegment>* named_data_ = nullptr;
};

/// A .pte file whose framing, FlatBuffer and segments are sound. The indices in its plans are the runtime's to check.
class ProgramFile : public SegmentedFile {
 public:
  static Result<ProgramFile> open(Bytes file);

  const Tables<wire::Plan>& plans() const { return items(root_->plans()); }
  /// Null unless Taper wrote the file.
  const wire::Signature* signature(const wire::Plan& plan) const;

  /// The `size` bytes that the file holds for a tensor whose data index is above 0.
  Result<Bytes> data_of(const wire::Tensor& tensor, size_t size) const;
  Result<Bytes> blob_of(const wire::Delegate& delegate) const;

 private:
  Status read_signatures();
  /// From the start of a tensor's data to the end of whatever holds it.
  Result<Bytes> data_from(const wire::Tensor& tensor) const;

  const wire::Program* root_ = nullptr;
  const Tables<wire::Signature>* signatures_ = nullptr;
};

/// A sound .ptd file.
class DataFile : public SegmentedFile {
 public:
  static constexpr size_t narrow_size = 20;

  static Result<DataFile> open(Bytes file);
};

/// An operator's name as kernels spell it: "aten::add.out". Cut short if no kernel could have so long a name.
class OperatorName {
 public:
  explicit OperatorName(const wire::Operator& op);
  std::string_view text() const { return {letters_, length_}; }

 private:
  void append(std::string_view part);

  char letters_[128];
  size_t length_ = 0;
};

/// A method's instructions. The format has room for several chains of them, but writers make one.
Result<const Tables<wire::Instruction>*> instructions_of(const wire::Plan& plan);

}  // namespace taper::pte
