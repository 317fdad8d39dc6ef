#include "taper/formats/npy/npy.h"

#include <algorithm>
#include <charconv>

#include "taper/formats/zip/reader.h"
#include "taper/support/error_context.h"
#include "taper/support/stored_tensor.h"
#include "taper/support/text.h"

namespace taper::npy {
namespace {

constexpr std::string_view signature = "\x93NUMPY";
constexpr size_t header_alignment = 64;

constexpr std::pair<std::string_view, DType> type_codes[] = {
    {"b1", DType::boolean}, {"u1", DType::u8},  {"i1", DType::i8},  {"u2", DType::u16},
    {"i2", DType::i16},     {"u4", DType::u32}, {"i4", DType::i32}, {"u8", DType::u64},
    {"i8", DType::i64},     {"f2", DType::f16}, {"f4", DType::f32}, {"f8", DType::f64},
};

struct Header {
  DType dtype = DType::f32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

std::string_view foreign_elements(std::string_view code) {
  if (code.starts_with('O')) return "pickled Python objects";
  if (code.starts_with('c')) return "complex numbers";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('V')) return "raw bytes, as a bfloat16 or float8 array is saved";
  return "elements that Taper does not have";
}

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    expect("{");
    unsigned seen = 0;
    for (; !accept("}"); accept(",")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        seen |= 1U;
        parse_dtype();
      } else if (key == "fortran_order") {
        seen |= 2U;
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
      } else {
        seen |= 4U;
        check_sound(key == "shape");
        parse_shape();
      }
    }
    check_sound(seen == 7U);
    return header_;
  }

 private:
  static void check_sound(bool sound) { require(sound, "the .npy header is damaged"); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { check_sound(accept(token)); }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void parse_dtype() {
    require(!accept("["), "the array has named fields; save one field of it as a plain array");
    const std::string_view descr = string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    header_.big_endian = descr.starts_with('>');
    for (const auto& [known, dtype] : type_codes) {
      header_.dtype = dtype;
      if (known == code) return;
    }
    refuse("the array holds {} (dtype '{}'); convert it to numbers first, as with `astype(np.float32)`",
           foreign_elements(code), descr);
  }

  void parse_shape() {
    expect("(");
    header_.shape = {};
    for (; !accept(")"); accept(",")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      check_sound(error == std::errc() && size >= 0);
      require(header_.shape.rank() < max_rank, "the array has more than {} dimensions", max_rank);
      header_.shape.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked long integers.
    }
  }

  std::string_view rest_;
  Header header_;
};

/// The header's text, which the elements follow.
std::string_view header_text(std::string_view file) {
  const auto take = [&](size_t count) {
    require(count <= file.size(), "the file is cut short inside its .npy header");
    return std::exchange(file, file.substr(count)).substr(0, count);
  };
  take(signature.size());
  const int version = static_cast<uint8_t>(take(2)[0]);
  require(version >= 1 && version <= 3, "the .npy format version is {}; expected 1, 2 or 3", version);
  size_t length = 0;
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) length |= size_t{static_cast<uint8_t>(take(1)[0])} << (8 * i);
  return take(length);
}

Shape column_major_strides(const Shape& shape) {
  Shape strides;
  for (int axis = 0; axis < shape.rank(); ++axis) strides.push_back(shape.product(0, axis));
  return strides;
}

HostTensor byte_swapped(const HostTensor& tensor) {
  HostTensor swapped = HostTensor::allocate(tensor.dtype(), tensor.shape());
  const Bytes bytes = tensor.bytes();
  const size_t size = size_of(tensor.dtype());
  for (size_t at = 0; at < bytes.size(); at += size) {
    std::reverse_copy(bytes.data() + at, bytes.data() + at + size, swapped.mutable_data<std::byte>() + at);
  }
  return swapped;
}

}  // namespace

bool has_signature(Bytes file) { return text_of(file).starts_with(signature); }

SharedBytes read_raw(const SharedBytes& file) {
  require(has_signature(file.bytes), "not a .npy file");
  const std::string_view text = header_text(file.text());
  const size_t start = text.data() + text.size() - file.text().data();
  return file.slice(start, file.bytes.size() - start);
}

HostTensor read(const SharedBytes& file) {
  const SharedBytes data = read_raw(file);
  const Header header = HeaderParser(header_text(file.text())).parse();

  const std::optional<size_t> needed = header.shape.checked_bytes(size_of(header.dtype));
  require(needed, "no array can have the shape {}", header.shape);
  require(*needed <= data.bytes.size(), "the file is cut short: {}{} needs {} bytes of data, but there are {}",
          header.dtype, header.shape, *needed, data.bytes.size());
  const Shape strides = header.fortran_order ? column_major_strides(header.shape) : header.shape.contiguous_strides();
  const HostTensor tensor = stored_tensor(data, {header.dtype, header.shape, strides});
  return header.big_endian ? byte_swapped(tensor) : tensor;
}

void write(const HostTensor& tensor, Sink& sink) {
  if (tensor.dtype() == DType::bf16) return write(tensor.converted(DType::f32), sink);
  const auto* code = std::find_if(std::begin(type_codes), std::end(type_codes),
                                  [&](const auto& known) { return known.second == tensor.dtype(); });
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.dtype()) == 1 ? '|' : '<', code->first, join(tensor.shape()),
                                   tensor.shape().rank() == 1 ? "," : "");
  const size_t before_header = signature.size() + 4;
  header.resize(align_up(before_header + header.size() + 1, header_alignment) - before_header, ' ');
  header.back() = '\n';
  sink.write_text(std::string(signature) + '\1' + '\0' + static_cast<char>(header.size() & 0xffU) +
                  static_cast<char>(header.size() >> 8) + header);
  sink.write(tensor.bytes());
}

std::vector<NamedArray> read_npz(const SharedBytes& file) {
  constexpr std::string_view suffix = ".npy";
  const zip::Reader zip(file);
  std::vector<NamedArray> arrays;
  for (const zip::Entry& entry : zip.entries()) {
    if (!entry.name.ends_with(suffix)) continue;
    const SharedBytes contents = zip.read(entry);
    arrays.push_back(
        {entry.name.substr(0, entry.name.size() - suffix.size()), within(entry.name, [&] { return read(contents); })});
  }
  return arrays;
}

std::vector<NamedArray> in_order(const std::vector<NamedArray>& arrays, const std::vector<std::string>& names) {
  require(arrays.size() == names.size(), "expected {} ({}), found {}", counted(names.size(), "array"), join(names),
          arrays.size());
  std::vector<NamedArray> ordered;
  for (const std::string& name : names) {
    const std::string numbered = fmt::format("arr_{}", ordered.size());
    const auto found = std::find_if(arrays.begin(), arrays.end(), [&](const NamedArray& array) {
      return arrays.size() == 1 || array.name == name || array.name == numbered;
    });
    require(found != arrays.end(), "no array is named '{}' or '{}'", name, numbered);
    ordered.push_back(*found);
  }
  return ordered;
}

}  // namespace taper::npy
