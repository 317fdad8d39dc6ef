#include "taper/formats/zip/codec.h"

#ifndef TAPER_NO_DEFLATE
#include <libdeflate.h>
#endif

#include <algorithm>
#include <memory>

#include "taper/support/error.h"

namespace taper::zip {

#ifdef TAPER_NO_DEFLATE

constexpr const char* left_out = "this build of the runtime does not read zip files";

SharedBytes inflate(const SharedBytes& /*packed*/, const Entry& /*entry*/) { throw Error(left_out); }
uint32_t crc_of(const SharedBytes& /*contents*/) { throw Error(left_out); }

#else

SharedBytes inflate(const SharedBytes& packed, const Entry& entry) {
  constexpr uint64_t best_deflate_ratio = 1032;
  require(entry.size / best_deflate_ratio <= entry.stored_size, "the entry {} is damaged: its sizes disagree",
          entry.name);
  HostTensor contents = HostTensor::allocate(DType::u8, {static_cast<int64_t>(entry.size)});
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto result = libdeflate_deflate_decompress(decompressor.get(), packed.bytes.data(), packed.bytes.size(),
                                                    contents.mutable_data(), entry.size, nullptr);
  require(result == LIBDEFLATE_SUCCESS, "the entry {} is damaged: it does not decompress", entry.name);
  packed.done_reading();
  return SharedBytes::of(contents);
}

uint32_t crc_of(const SharedBytes& contents) {
  constexpr size_t step = size_t{4} << 20;
  uint32_t crc = 0;
  for (size_t offset = 0; offset < contents.bytes.size(); offset += step) {
    const SharedBytes part = contents.slice(offset, std::min(step, contents.bytes.size() - offset));
    crc = libdeflate_crc32(crc, part.bytes.data(), part.bytes.size());
    part.done_reading();
  }
  return crc;
}

#endif

}  // namespace taper::zip
