// A FlatBuffer is mutated as its JSON, by the project's own schemas.

#include <flatbuffers/idl.h>
#include <flatbuffers/util.h>

#include <algorithm>
#include <cstring>

#include "fuzz/mutate.h"
#include "taper/backends/xnnpack/format/framing.h"
#include "taper/formats/pte/files.h"
#include "taper/formats/pte/framing.h"
#include "taper/runner/work/framing.h"
#include "taper/wire/bundle_generated.h"
#include "taper/wire/cpu_blob_generated.h"
#include "taper/wire/debug_data_generated.h"
#include "taper/wire/etdump_generated.h"
#include "taper/wire/neutron_host_blob_generated.h"
#include "taper/wire/qnn_blob_generated.h"
#include "taper/wire/tensorrt_subnet_generated.h"
#include "taper/wire/tflite_generated.h"
#include "taper/wire/tosa_generated.h"
#include "taper/wire/trip_generated.h"

namespace taper::fuzz {
namespace {

using Mutant = std::optional<std::string>;

template <class Root>
bool is_sound(Bytes bytes) {
  return pte::verified_root<Root>(bytes) != nullptr;
}

bool is_sound_dump(Bytes bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return verifier.VerifySizePrefixedBuffer<etdump::wire::Dump>(nullptr);
}

struct Schema {
  std::string_view identifier;
  const char* path;
  const char* root;
  bool (*is_sound)(Bytes bytes);
  bool has_size_prefix = false;
};

constexpr Schema schemas[] = {
    {"ET12", "formats/pte/program.fbs", "Program", is_sound<pte::wire::Program>},
    {"FT01", "formats/pte/program.fbs", "Data", is_sound<pte::wire::Data>},
    {"TPSG", "formats/pte/signature.fbs", "Signatures", is_sound<pte::wire::Signatures>},
    {"TPDB", "inspect/debug_data.fbs", "DebugData", is_sound<inspect::wire::DebugData>},
    {"ED00", "formats/etdump/etdump.fbs", "Dump", is_sound_dump, true},
    {"TCPU", "cpu/cpu_blob.fbs", "Graph", is_sound<cpu::wire::Graph>},
    {"XN01", "backends/xnnpack/format/xnnpack_blob.fbs", "Graph", is_sound<backends::xnnpack::wire::Graph>},
    {"TOSA", "backends/arm/tosa/tosa.fbs", "File", is_sound<backends::tosa::wire::File>},
    {"TFL3", "backends/neutron/format/tflite.fbs", "Model", is_sound<backends::neutron::tflite::wire::Model>},
    {"TQNN", "backends/qnn/format/qnn_blob.fbs", "Blob", is_sound<backends::qnn::wire::Blob>},
    {"TTRT", "backends/tensorrt/format/tensorrt_subnet.fbs", "Subnet", is_sound<backends::tensorrt::wire::Subnet>},
};

// These two have no identifier.
constexpr Schema request_schema{"", "runner/work/trip.fbs", "Request", is_sound<runner::wire::Request>};
constexpr Schema reply_schema{"", "runner/work/trip.fbs", "Reply", is_sound<runner::wire::Reply>};

flatbuffers::Parser& parser_of(const Schema& schema) {
  static auto& parsers = *new std::map<const Schema*, flatbuffers::Parser>;
  const auto [place, is_new] = parsers.try_emplace(&schema);
  flatbuffers::Parser& parser = place->second;
  if (!is_new) return parser;
  std::string text;
  const bool loaded = flatbuffers::LoadFile((std::string(TAPER_SOURCES "/") + schema.path).c_str(), false, &text);
  if (!loaded || !parser.Parse(text.c_str()) || !parser.SetRootType(schema.root)) throw std::logic_error(schema.path);
  parser.file_identifier_ = schema.identifier;
  parser.opts.size_prefixed = schema.has_size_prefix;
  parser.opts.indent_step = -1;
  parser.opts.strict_json = parser.opts.allow_non_utf8 = parser.opts.skip_unexpected_fields_in_json = true;
  parser.opts.output_default_scalars_in_json = true;
  // The verifier passes over these, so they must not be printed.
  for (flatbuffers::StructDef* table : parser.structs_.vec)
    std::erase_if(table->fields.vec, [](const flatbuffers::FieldDef* field) { return field->deprecated; });
  return parser;
}

/// The verifier passes over a union whose kind it does not know, and the printer does not.
bool knows_every_union(const flatbuffers::StructDef& schema, const flatbuffers::Table& table) {
  using flatbuffers::Table;
  return std::ranges::all_of(schema.fields.vec, [&](const flatbuffers::FieldDef* field) {
    const flatbuffers::Type& type = field->value.type;
    const flatbuffers::voffset_t place = field->value.offset;
    const flatbuffers::StructDef* inner = type.struct_def;
    if (!table.CheckField(place)) return true;
    if (type.base_type == flatbuffers::BASE_TYPE_UNION) {
      const auto* kind = type.enum_def->ReverseLookup(table.GetField<uint8_t>(place - sizeof(place), 0), true);
      if (kind == nullptr) return false;
      inner = kind->union_type.struct_def;
    }
    if (inner == nullptr || inner->fixed) return true;
    if (type.base_type != flatbuffers::BASE_TYPE_VECTOR)
      return knows_every_union(*inner, *table.GetPointer<const Table*>(place));
    const auto& items = *table.GetPointer<const pte::Tables<Table>*>(place);
    return std::all_of(items.begin(), items.end(), [&](const Table* item) { return knows_every_union(*inner, *item); });
  });
}

/// Gives each tensor a block of its own, since ASan cannot see an overflow inside an arena.
void drop_memory_plan(std::string& json) {
  for (size_t at = 0; (at = json.find("\"allocation\"", at)) != std::string::npos;) json[++at] = '_';
}

Mutant mutate_as(const Schema& schema, const std::string& bytes, Random& random) {
  if (!schema.is_sound(bytes_of(bytes))) return std::nullopt;
  flatbuffers::Parser& parser = parser_of(schema);
  std::string json;
  const auto* root = flatbuffers::GetRoot<flatbuffers::Table>(bytes.data() + (schema.has_size_prefix ? 4 : 0));
  if (!knows_every_union(*parser.root_struct_def_, *root) || !GenerateText(parser, bytes.data(), &json))
    return std::nullopt;
  if (random.one_in(2)) drop_memory_plan(json);
  for (int tries = 0; tries < 4; ++tries) {
    if (parser.ParseJson(mutate_text(json, random).c_str()))
      return std::string(parser.builder_.GetBufferSpan().begin(), parser.builder_.GetBufferSpan().end());
    // A failure leaves its fields on the parser's stack, which would grow for the whole run. Only `Parse` clears it.
    parser.Parse("");
  }
  return std::nullopt;
}

Mutant mutate_tables(const std::string& bytes, Random& random) {
  for (const Schema& schema : schemas) {
    if (pte::has_magic(bytes_of(bytes), schema.has_size_prefix ? 8 : 4, schema.identifier))
      return mutate_as(schema, bytes, random);
  }
  return std::nullopt;
}

template <class Header>
Header header_at(const std::string& file, size_t offset) {
  Header header{};
  file.copy(reinterpret_cast<char*>(&header), sizeof(header), offset);
  return header;
}

template <class Header>
std::string text_of_header(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

void pad(std::string& bytes) { bytes.resize(align_up(bytes.size(), buffer_alignment)); }

/// New tables in front of the same segments.
template <class Header>
Mutant mutate_front(const std::string& file, Header header, Random& random) {
  Mutant front = mutate_tables(file, random);
  if (!front) return std::nullopt;
  const std::string segments = file.substr(header.segment_base);
  front->insert(pte::header_offset, buffer_alignment, '\0');
  *reinterpret_cast<uint32_t*>(front->data()) += buffer_alignment;
  pad(*front);
  header.segment_base = front->size();
  if constexpr (std::is_same_v<Header, pte::ProgramHeader>) {
    header.flatbuffer_end = front->size();
  } else {
    header.flatbuffer_offset = 0;
    header.flatbuffer_bytes = front->size();
  }
  return front->replace(pte::header_offset, sizeof(header), text_of_header(header)) + segments;
}

/// Mutates a segment, more often a delegate's than another, and moves those after it.
Mutant mutate_segment(std::string file, size_t base, Random& random) {
  using pte::wire::Segment;
  const auto& program = *flatbuffers::GetRoot<pte::wire::Program>(file.data());
  const auto& segments = pte::items(program.segments());
  std::vector<const Segment*> lots(segments.begin(), segments.end());
  for (const pte::wire::Plan* plan : pte::items(program.plans())) {
    for (const pte::wire::Delegate* delegate : pte::items(plan->delegates())) {
      if (delegate->blob()->index() < segments.size()) lots.insert(lots.end(), 40, segments[delegate->blob()->index()]);
    }
  }
  if (lots.empty()) return std::nullopt;
  const Segment& chosen = *random.pick(lots);
  const uint64_t offset = chosen.offset(), size = chosen.size();
  std::string contents = mutate(file.substr(base + offset, size), random);
  const uint64_t growth = align_up(contents.size() - std::min(size, contents.size()), buffer_alignment);
  const auto set = [](const Segment& segment, flatbuffers::voffset_t field, uint64_t value) {
    reinterpret_cast<flatbuffers::Table&>(const_cast<Segment&>(segment)).SetField<uint64_t>(field, value);
  };
  set(chosen, Segment::VT_SIZE, contents.size());
  for (const Segment* segment : segments) {
    if (segment->offset() > offset) set(*segment, Segment::VT_OFFSET, segment->offset() + growth);
  }
  contents.resize(size + growth);
  return file.replace(base + offset, size, contents);
}

Mutant mutate_program(const std::string& file, Random& random) {
  const Result<pte::ProgramFile> program = pte::ProgramFile::open(bytes_of(file));
  if (!program.ok()) return std::nullopt;
  if (!pte::has_magic(bytes_of(file), pte::header_offset, pte::ProgramHeader::expected_magic))
    return mutate_tables(file, random);
  const auto header = header_at<pte::ProgramHeader>(file, pte::header_offset);
  const bool delegates = program->plans().size() > 0 && pte::has_index(program->plans()[0]->delegates(), 0);
  return random.below(4) < (delegates ? 3U : 1U) ? mutate_segment(file, header.segment_base, random)
                                                 : mutate_front(file, header, random);
}

Mutant mutate_xnnpack(const std::string& blob, Random& random) {
  auto header = header_at<backends::xnnpack::Header>(blob, 0);
  if (header.graph_offset > blob.size() || header.constants_offset > blob.size()) return std::nullopt;
  Mutant graph = mutate_tables(blob.substr(header.graph_offset, header.graph_size), random);
  if (!graph) return std::nullopt;
  const std::string constants = blob.substr(header.constants_offset, header.constants_size);
  header.graph_offset = buffer_alignment;
  header.graph_size = graph->size();
  pad(*graph);
  header.constants_offset = header.graph_offset + graph->size();
  std::string front = text_of_header(header);
  pad(front);
  return front + *graph + constants;
}

/// New tables in front of the same elements.
Mutant mutate_message(const std::string& file, Random& random) {
  constexpr size_t start = align_up(sizeof(runner::Header), buffer_alignment);
  auto header = header_at<runner::Header>(file, 0);
  if (file.size() < start || header.data_bytes > file.size()) return std::nullopt;
  const std::string old = file.substr(start, header.table_bytes);
  Mutant tables = mutate_as(reply_schema.is_sound(bytes_of(old)) ? reply_schema : request_schema, old, random);
  if (!tables) return std::nullopt;
  header.table_bytes = tables->size();
  std::string front = text_of_header(header);
  pad(front);
  pad(*tables);
  return front + *tables + file.substr(file.size() - header.data_bytes);
}

/// Mutates the file that the root holds in one of its fields. The new one goes at the end, where the old one often was.
template <class Root>
Mutant mutate_nested(std::string file, flatbuffers::voffset_t field, Random& random) {
  const auto* root = reinterpret_cast<const flatbuffers::Table*>(pte::verified_root<Root>(bytes_of(file)));
  if (root == nullptr || !root->CheckField(field)) return std::nullopt;
  const Bytes old = pte::bytes_of(root->GetPointer<const flatbuffers::Vector<uint8_t>*>(field));
  const size_t link = reinterpret_cast<const char*>(root->GetAddressOf(field)) - file.data();
  const size_t start = old.data() - bytes_of(file).data();
  const std::string inner = mutate(std::string(text_of(old)), random);
  if (start + old.size() + 16 < file.size()) {
    file.resize(align_up(file.size() + sizeof(uint32_t), buffer_alignment));
  } else {
    file.resize(start);
  }
  const size_t length_at = file.size() - sizeof(uint32_t);
  file.replace(length_at, sizeof(uint32_t), text_of_header(static_cast<uint32_t>(inner.size())));
  return file.replace(link, sizeof(uint32_t), text_of_header(static_cast<uint32_t>(length_at - link))) + inner;
}

}  // namespace

Mutant mutate_flatbuffer(const std::string& file, Random& random) {
  using Bundle = pte::wire::bundle::Bundle;
  using HostBlob = backends::neutron::wire::HostBlob;
  const auto is = [&](std::string_view identifier) { return pte::has_magic(bytes_of(file), 4, identifier); };
  if (is(pte::program_identifier)) return mutate_program(file, random);
  if (is(pte::bundle_identifier) && random.one_in(2)) return mutate_nested<Bundle>(file, Bundle::VT_PROGRAM, random);
  if (is("TNH1")) return mutate_nested<HostBlob>(file, HostBlob::VT_TFLITE, random);
  if (file.starts_with("TRIP")) return mutate_message(file, random);
  if (is("XH00")) return mutate_xnnpack(file, random);
  if (!is(pte::data_identifier)) return mutate_tables(file, random);
  if (!pte::DataFile::open(bytes_of(file)).ok()) return std::nullopt;
  return mutate_front(file, header_at<pte::DataHeader>(file, pte::header_offset), random);
}

}  // namespace taper::fuzz
