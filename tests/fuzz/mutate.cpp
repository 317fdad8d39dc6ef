#include "fuzz/mutate.h"

#include <algorithm>

#include "taper/formats/zip/reader.h"
#include "taper/support/error.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);  // NOLINT(readability-identifier-naming)

namespace taper::fuzz {
namespace {

std::string little_endian(size_t number, size_t bytes) { return {reinterpret_cast<const char*>(&number), bytes}; }

std::optional<std::string> mutate_zip(const std::string& file, Random& random) try {
  if (!zip::has_signature(bytes_of(file))) return std::nullopt;
  const zip::Reader zip({bytes_of(file)});
  std::map<std::string, std::string> entries;
  std::vector<std::string> lots;
  for (const zip::Entry& entry : zip.entries()) {
    const std::string& contents = entries[entry.name] = zip.read(entry).text();
    const bool is_main = entry.name.ends_with("model.json") || entry.name.find("/main.") != std::string::npos;
    lots.insert(lots.end(), is_main ? 40 : contents.size() > 64 ? 3 : 1, entry.name);
  }
  if (lots.empty()) return std::nullopt;
  std::string& contents = entries[random.pick(lots)];
  contents = mutate(contents, random);
  return zip_of(entries);
} catch (const Error&) {
  return std::nullopt;
}

bool is_text(std::string_view file) {
  return !file.empty() && std::ranges::all_of(file, [](char letter) { return letter >= ' ' || letter == '\n'; });
}

}  // namespace

std::string mutate(const std::string& file, Random& random) {
  if (random.one_in(8)) return mutate_bytes(file);
  if (auto mutant = mutate_zip(file, random)) return *mutant;
  if (auto mutant = mutate_flatbuffer(file, random)) return *mutant;
  return is_text(file) && !random.one_in(8) ? mutate_text(file, random) : mutate_bytes(file);
}

std::string mutate_bytes(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

std::string zip_of(const std::map<std::string, std::string>& entries) {
  std::string files, directory;
  for (const auto& [name, contents] : entries) {
    // Stored, and with the CRC 0, which means that there is none.
    const std::string size = little_endian(contents.size(), 4);
    std::string fields(14, '\0');
    fields.append(size).append(size).append(little_endian(name.size(), 4));
    directory.append("PK\1\2").append(2, '\0').append(fields).append(10, '\0');
    directory.append(little_endian(files.size(), 4)).append(name);
    files.append("PK\3\4").append(fields).append(name).append(contents);
  }
  const std::string count = little_endian(entries.size(), 2);
  return files + directory + "PK\5\6" + little_endian(0, 4) + count + count + little_endian(directory.size(), 4) +
         little_endian(files.size(), 6);
}

}  // namespace taper::fuzz
