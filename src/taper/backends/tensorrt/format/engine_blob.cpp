#include "taper/backends/tensorrt/format/engine_blob.h"

#include <bit>
#include <cstring>

#include "taper/onnx/format/names.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/text.h"

namespace taper::backends::tensorrt {
namespace {

struct Header {
  char magic[4] = {'T', 'R', '0', '1'};
  uint32_t metadata_offset = sizeof(Header);
  uint32_t metadata_size = 0;
  uint32_t engine_offset = 0;
  uint64_t engine_size = 0;
  uint64_t reserved = 1;
};
static_assert(sizeof(Header) == 32 && std::endian::native == std::endian::little);

constexpr size_t engine_alignment = 16;

#if defined(__aarch64__)
constexpr std::string_view platform = "linux_aarch64";
#else
constexpr std::string_view platform = "linux_x86_64";
#endif

/// The runtime's parser wants this order of keys and no spaces. It passes over the last key, which is Taper's.
std::string metadata_of(size_t inputs, size_t outputs, const Maker& maker) {
  std::vector<std::string> bindings;
  for (size_t i = 0; i < inputs + outputs; ++i) {
    bindings.push_back(fmt::format(R"({{"name":"{}","dtype":"","shape":[],"is_input":{}}})",
                                   i < inputs ? onnx::input_name(i) : onnx::output_name(i - inputs), i < inputs));
  }
  return fmt::format(R"({{"io_bindings":[{}],"aliased_io":[],"hardware_compatible":false,"device_id":0,)"
                     R"("serialized_metadata":"","target_platform":"{}","tensorrt_version":"{}",)"
                     R"("tensorrt_flavour":"{}"}})",
                     join(bindings, ","), platform, maker.version, maker.flavour);
}

std::string text_member(std::string_view metadata, std::string_view key) {
  const std::string opening = fmt::format(R"("{}":")", key);
  const size_t found = metadata.rfind(opening);
  if (found == std::string_view::npos) return {};
  metadata.remove_prefix(found + opening.size());
  return std::string(metadata.substr(0, metadata.find('"')));
}

}  // namespace

std::vector<std::byte> write_engine_blob(Bytes engine, size_t inputs, size_t outputs, const Maker& maker) {
  const std::string metadata = metadata_of(inputs, outputs, maker);
  Header header{.metadata_size = static_cast<uint32_t>(metadata.size()), .engine_size = engine.size()};
  header.engine_offset =
      (sizeof(Header) + metadata.size() + engine_alignment - 1) / engine_alignment * engine_alignment;
  std::vector<std::byte> blob(header.engine_offset + engine.size());
  std::memcpy(blob.data(), &header, sizeof(Header));
  std::memcpy(blob.data() + header.metadata_offset, metadata.data(), metadata.size());
  std::memcpy(blob.data() + header.engine_offset, engine.data(), engine.size());
  return blob;
}

Maker read_maker(Bytes blob) {
  require(blob.size() >= sizeof(Header) && text_of(blob).starts_with("TR0"), "its blob is damaged");
  Header header;
  std::memcpy(&header, blob.data(), sizeof(Header));
  require(uint64_t{header.metadata_offset} + header.metadata_size <= blob.size(), "its blob is damaged");
  const std::string_view metadata = text_of(blob.subspan(header.metadata_offset, header.metadata_size));
  return {text_member(metadata, "tensorrt_flavour"), text_member(metadata, "tensorrt_version")};
}

}  // namespace taper::backends::tensorrt
