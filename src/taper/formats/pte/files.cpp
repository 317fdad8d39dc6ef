#include "taper/formats/pte/files.h"

#include <bit>
#include <cstring>

#include "taper/formats/pte/version.h"

namespace taper::pte {
namespace {

static_assert(std::endian::native == std::endian::little, "headers and weights are used as they lie in the file");

/// The first `length` bytes of the header. Later fields are 0.
template <class Header>
Result<Header> read_header(Bytes file, size_t length) {
  TAPER_CHECK(file.size() >= header_offset + length, invalid_program, "the file is cut short inside its header");
  Header header{};
  std::memcpy(&header, file.data() + header_offset, length);
  return header;
}

Result<Bytes> part_of(Bytes file, uint64_t offset, uint64_t size) {
  TAPER_CHECK(offset <= file.size() && size <= file.size() - offset, invalid_program, "the file is cut short: it has ",
              file.size(), " bytes, and its header places ", size, " bytes at offset ", offset);
  return file.subspan(offset, size);
}

template <class Root>
Result<const Root*> read_root(Bytes flatbuffer) {
  TAPER_CHECK(reinterpret_cast<uintptr_t>(flatbuffer.data()) % 16 == 0, invalid_argument,
              "the file's bytes must start on a multiple of 16");
  const Root* root = verified_root<Root>(flatbuffer);
  TAPER_CHECK(root, invalid_program, "the file is damaged or cut short: its tables are not well formed");
  TAPER_CHECK(root->version() == 0, unsupported, "the file has format version ", root->version(),
              ", and this build reads version 0");
  return root;
}

}  // namespace

Format format_of(Bytes file) {
  if (has_magic(file, identifier_offset, program_identifier)) return Format::program;
  if (has_magic(file, identifier_offset, data_identifier)) return Format::data;
  if (has_magic(file, identifier_offset, bundle_identifier)) return Format::bundle;
  return Format::other;
}

Status SegmentedFile::set_segments(Bytes area, const Tables<wire::Segment>* segments,
                                   const Tables<wire::NamedSegment>* named_data) {
  area_ = area;
  segments_ = segments;
  named_data_ = named_data;
  for (const wire::Segment* segment : items(segments)) {
    TAPER_CHECK(part_of(area, segment->offset(), segment->size()).ok(), invalid_program,
                "the file is damaged or cut short: a segment of ", segment->size(), " bytes lies outside it");
  }
  for (const wire::NamedSegment* entry : items(named_data)) {
    TAPER_CHECK(has_segment(entry->segment()), invalid_program, "the data named '", text_of(entry->key()),
                "' is in segment ", entry->segment(), ", which does not exist");
  }
  return {};
}

Bytes SegmentedFile::segment(uint32_t index) const {
  const wire::Segment* segment = segments_->Get(index);
  return area_.subspan(segment->offset(), segment->size());
}

Result<ProgramFile> ProgramFile::open(Bytes file) {
  TAPER_CHECK(format_of(file) == Format::program, invalid_program, "not a .pte program: expected the identifier ",
              program_identifier, " at byte ", identifier_offset);
  Bytes flatbuffer = file;
  Bytes area;
  if (has_magic(file, header_offset, ProgramHeader::expected_magic)) {
    TAPER_ASSIGN(const auto header, read_header<ProgramHeader>(file, offsetof(ProgramHeader, segment_bytes)));
    TAPER_ASSIGN(flatbuffer, part_of(file, 0, header.flatbuffer_end));
    TAPER_TRY(part_of(file, header.segment_base, 0).status());
    area = file.subspan(header.segment_base);
  }
  ProgramFile program;
  program.flatbuffer_bytes_ = flatbuffer.size();
  TAPER_ASSIGN(program.root_, read_root<wire::Program>(flatbuffer));
  TAPER_TRY(program.set_segments(area, program.root_->segments(), program.root_->named_data()));
  TAPER_TRY(program.read_signatures());
  return program;
}

Status ProgramFile::read_signatures() {
  for (const wire::NamedSegment* entry : named_data()) {
    if (text_of(entry->key()) != signature_key) continue;
    const Bytes bytes = bytes_named(*entry);
    TAPER_TRY(check_flatbuffer_version("the signature", bytes, signature_identifier, signature_version));
    const auto* root = verified_root<wire::Signatures>(bytes);
    TAPER_CHECK(root && has_magic(bytes, identifier_offset, signature_identifier), invalid_program,
                "the file is damaged: its signatures are not well formed");
    signatures_ = root->methods();
    break;
  }
  return {};
}

const wire::Signature* ProgramFile::signature(const wire::Plan& plan) const {
  for (const wire::Signature* signature : items(signatures_)) {
    if (text_of(signature->method()) == text_of(plan.name())) return signature;
  }
  return nullptr;
}

Result<Bytes> ProgramFile::data_from(const wire::Tensor& tensor) const {
  const uint32_t index = tensor.data_index();
  const wire::SegmentParts* parts = root_->constants();
  if (tensor.allocation() != nullptr) {
    const auto list = static_cast<int64_t>(tensor.extras() != nullptr ? tensor.extras()->mutable_segment() : 0);
    parts = has_index(root_->initial_values(), list) ? root_->initial_values()->Get(list) : nullptr;
  } else if (has_index(root_->inline_constants(), index)) {
    return bytes_of(root_->inline_constants()->Get(index)->bytes());
  }
  TAPER_CHECK(parts && has_segment(parts->segment()) && has_index(parts->offsets(), index), invalid_program,
              "stored tensor ", index, " does not exist");
  const Bytes whole = segment(parts->segment());
  const uint64_t offset = item_at(parts->offsets(), index);
  TAPER_CHECK(offset <= whole.size(), invalid_program, "stored tensor ", index, " starts outside its segment");
  return whole.subspan(offset);
}

Result<Bytes> ProgramFile::data_of(const wire::Tensor& tensor, size_t size) const {
  TAPER_ASSIGN(const Bytes rest, data_from(tensor));
  TAPER_CHECK(size <= rest.size(), invalid_program, "stored tensor ", tensor.data_index(), " needs ", size,
              " bytes, and its segment has ", rest.size(), " left");
  return rest.first(size);
}

Result<Bytes> ProgramFile::blob_of(const wire::Delegate& delegate) const {
  const uint32_t index = delegate.blob()->index();
  const wire::BlobLocation location = delegate.blob()->location();
  if (location == wire::BlobLocation::Segment && has_segment(index)) return segment(index);
  TAPER_CHECK(location == wire::BlobLocation::Inline && has_index(root_->inline_blobs(), index), invalid_program,
              "the data of a ", text_of(delegate.id()), " delegate is missing");
  return bytes_of(root_->inline_blobs()->Get(index)->bytes());
}

Result<DataFile> DataFile::open(Bytes file) {
  TAPER_CHECK(format_of(file) == Format::data && has_magic(file, header_offset, DataHeader::expected_magic),
              invalid_program, "not a .ptd data file: expected the identifier ", data_identifier, " at byte ",
              identifier_offset);
  TAPER_ASSIGN(const auto header, read_header<DataHeader>(file, sizeof(DataHeader)));
  TAPER_TRY(part_of(file, header.flatbuffer_offset, header.flatbuffer_bytes).status());
  TAPER_ASSIGN(const Bytes area, part_of(file, header.segment_base, header.segment_bytes));
  DataFile data;
  data.flatbuffer_bytes_ = header.flatbuffer_offset + header.flatbuffer_bytes;
  TAPER_ASSIGN(const wire::Data* root, read_root<wire::Data>(file.first(data.flatbuffer_bytes_)));
  TAPER_TRY(data.set_segments(area, root->segments(), root->named_data()));
  return data;
}

OperatorName::OperatorName(const wire::Operator& op) {
  append(text_of(op.name()));
  if (text_of(op.overload()).empty()) return;
  append(".");
  append(text_of(op.overload()));
}

void OperatorName::append(std::string_view part) {
  for (size_t i = 0; i < part.size() && length_ < sizeof(letters_); ++i) letters_[length_++] = part[i];
}

Result<const Tables<wire::Instruction>*> instructions_of(const wire::Plan& plan) {
  const size_t chains = items(plan.chains()).size();
  TAPER_CHECK(chains <= 1, unsupported, "the method has ", chains, " chains of instructions, and one is supported");
  return &items(chains == 1 ? plan.chains()->Get(0)->instructions() : nullptr);
}

}  // namespace taper::pte
