#include "taper/backends/arm/ethos_u/stream.h"

#include <algorithm>
#include <cstring>

namespace taper::backends::ethos_u {
namespace {

struct Block {
  std::string_view name;
  Bytes data;
};

std::string_view text_in(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

template <class T>
T load(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

Result<Block> take_block(Bytes& rest, const runtime::NamedData& named_data) {
  TAPER_CHECK(rest.size() >= sizeof(BlockHeader), invalid_program, "the stream is cut short");
  const auto header = load<BlockHeader>(rest);
  const std::string_view padded = text_in(rest.first(sizeof(header.name)));
  const std::string_view name(padded.data(), std::min(padded.find('\0'), padded.size()));
  rest = rest.subspan(sizeof(BlockHeader));
  TAPER_CHECK(header.length <= rest.size() / alignment * alignment, invalid_program, "the stream is cut short");
  const Bytes data = rest.first(header.length);
  rest = rest.subspan(align_up(header.length, alignment));
  if (header.is_external == 0) return Block{name, data};
  const std::optional<Bytes> external = named_data.find(text_in(data));
  TAPER_CHECK(external, invalid_program, "the block ", name, " is named data that was not given");
  return Block{name, *external};
}

}  // namespace

int64_t Placement::bytes() const {
  int64_t total = element_size;
  for (const int32_t size : shape) total = total > 0 && total <= INT32_MAX && size > 0 ? total * size : -1;
  return total <= INT32_MAX ? total : -1;
}

Result<Placements> Placements::read(Bytes block, uint32_t scratch_size) {
  TAPER_CHECK(block.size() >= sizeof(uint32_t) &&
                  block.size() - sizeof(uint32_t) == uint64_t{load<uint32_t>(block)} * sizeof(Placement),
              invalid_program, "a list of inputs or outputs is missing or damaged");
  Placements list;
  list.items_ = block.subspan(sizeof(uint32_t));
  for (size_t i = 0; i < list.size(); ++i) {
    const Placement place = list[i];
    TAPER_CHECK(place.region == scratch_region && place.offset >= 0 && place.bytes() > 0 &&
                    place.offset + place.bytes() <= scratch_size,
                invalid_program, "an input or an output lies outside the scratch memory");
  }
  return list;
}

Placement Placements::operator[](size_t index) const {
  return load<Placement>(items_.subspan(index * sizeof(Placement)));
}

Result<Stream> Stream::read(Bytes blob, const runtime::NamedData& named_data) {
  TAPER_ASSIGN(Block next, take_block(blob, named_data));
  TAPER_CHECK(next.name == block::first, invalid_program, "it is not a stream from Vela");
  Stream stream;
  Bytes scratch_size, inputs, outputs;
  const std::pair<std::string_view, Bytes*> known[] = {{block::commands, &stream.commands},
                                                       {block::weights, &stream.weights},
                                                       {block::scratch_size, &scratch_size},
                                                       {block::inputs, &inputs},
                                                       {block::outputs, &outputs}};
  while (true) {
    TAPER_ASSIGN(next, take_block(blob, named_data));
    if (next.name == block::last) break;
    const auto* found = std::find_if(known, std::end(known), [&](const auto& each) { return each.first == next.name; });
    TAPER_CHECK(found != std::end(known), unsupported, "this version of Taper does not know the block ", next.name);
    *found->second = next.data;
  }
  TAPER_CHECK(blob.empty(), invalid_program, "something follows the end of the stream");
  const std::string_view commands = text_in(stream.commands);
  TAPER_CHECK(commands.starts_with("COP1") || commands.starts_with("COP2"), invalid_program,
              "the commands are missing, or in an unknown format");
  TAPER_CHECK(scratch_size.size() == sizeof(uint32_t), invalid_program, "the scratch size is missing");
  stream.scratch_size = load<uint32_t>(scratch_size);
  TAPER_ASSIGN(stream.inputs, Placements::read(inputs, stream.scratch_size));
  TAPER_ASSIGN(stream.outputs, Placements::read(outputs, stream.scratch_size));
  return stream;
}

}  // namespace taper::backends::ethos_u
