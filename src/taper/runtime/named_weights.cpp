#include "taper/runtime/named_weights.h"

#include <algorithm>

#include "taper/runtime/features.h"

namespace taper::runtime {
namespace {

bool is_weight(const pte::wire::NamedSegment* named) { return pte::text_of(named->key()) != pte::signature_key; }

}  // namespace

Status NamedWeights::load(const pte::ProgramFile& program, const Environment& environment, Memory& memory) {
  size_t count = std::count_if(program.named_data().begin(), program.named_data().end(), is_weight);
  if (count == 0 && environment.data_files.empty()) return {};
  TAPER_CHECK(has_host_features, unsupported, "this runtime takes no named weights");
  pages_ = environment.pages;
  TAPER_ASSIGN(const auto files, memory.array<pte::DataFile>(environment.data_files.size()));
  for (size_t i = 0; i < files.size(); ++i) {
    TAPER_ASSIGN(files[i], pte::DataFile::open(environment.data_files[i]));
    count += std::count_if(files[i].named_data().begin(), files[i].named_data().end(), is_weight);
  }

  TAPER_ASSIGN(entries_, memory.array<Entry>(count));
  Entry* next = entries_.data();
  const auto add = [&next](const pte::SegmentedFile& file) {
    for (const auto* named : file.named_data()) {
      if (is_weight(named)) *next++ = {pte::text_of(named->key()), file.bytes_named(*named), named->layout()};
    }
  };
  add(program);
  for (const pte::DataFile& file : files) add(file);

  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.key < b.key; });
  for (size_t i = 1; i < entries_.size(); ++i) {
    const Entry& a = entries_[i - 1];
    const Entry& b = entries_[i];
    TAPER_CHECK(a.key != b.key || std::equal(a.bytes.begin(), a.bytes.end(), b.bytes.begin(), b.bytes.end()),
                invalid_argument, "two different weights are named '", a.key, "'");
  }
  return {};
}

const NamedWeights::Entry* NamedWeights::entry(std::string_view key) const {
  if (!has_host_features) return nullptr;
  const auto found =
      std::partition_point(entries_.begin(), entries_.end(), [key](const Entry& entry) { return entry.key < key; });
  return found != entries_.end() && found->key == key ? &*found : nullptr;
}

std::optional<Bytes> NamedWeights::find(std::string_view key) const {
  const Entry* found = entry(key);
  return found != nullptr ? std::optional(found->bytes) : std::nullopt;
}

void NamedWeights::done_with(Bytes bytes) const {
  if (pages_ != nullptr) pages_->done_with(bytes);
}

Result<Bytes> NamedWeights::external_tensor(std::string_view name, const pte::StoredType& type) const {
  const Entry* found = entry(name);
  TAPER_CHECK(found, invalid_argument, "the weight '", name,
              "' is stored outside the program; give the .ptd file that holds it");
  if (const pte::wire::Layout* wire = found->layout) {
    TAPER_ASSIGN(const auto stored, pte::StoredType::read(wire->dtype(), wire->sizes(), wire->dim_order()));
    TAPER_CHECK(stored.dtype == type.dtype && stored.shape == type.shape, invalid_argument, "the weight '", name,
                "' should be ", type.dtype, type.shape, ", and the .ptd file has ", stored.dtype, stored.shape);
    TAPER_CHECK(stored.view(nullptr).strides == type.view(nullptr).strides, invalid_argument, "the weight '", name,
                "' has another dim order in the .ptd file than in the program");
  }
  TAPER_CHECK(found->bytes.size() >= type.bytes, invalid_argument, "the weight '", name, "' needs ", type.bytes,
              " bytes, and the .ptd file has ", found->bytes.size());
  return found->bytes.first(type.bytes);
}

}  // namespace taper::runtime
