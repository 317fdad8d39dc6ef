#include "taper/options/qnn_config.h"

#include <algorithm>
#include <cctype>

#include "taper/support/text.h"

namespace taper::options {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

/// The keys that mean what an option means, and its name.
constexpr Pair same_keys[] = {{"soc_model", "soc_model"},
                              {"host", "adb_host"},
                              {"online_prepare", "online_prepare"},
                              {"shared_buffer", "shared_buffer"},
                              {"dump_intermediate_outputs", "dump_intermediate_outputs"},
                              {"profile_level", "profile_level"},
                              {"compile_only", "compile_only"},
                              {"pre_gen_pte", "pre_gen_pte"},
                              {"skip_push", "skip_push"},
                              {"htp_performance_mode", "htp_performance_mode"}};

/// The keys that have no meaning, and why.
constexpr Pair idle_keys[] = {
    {"build_folder", "Taper pushes its own runner, or the one that --runner names"},
    {"target", "the device's architecture chooses the runner, and --device-libraries names Qualcomm's libraries"},
    {"skip_delegate_node_ids",
     "it names nodes of ExecuTorch's edge graph; give --skip-delegate-node-ids the names that are in the .pt2"},
    {"ip", "results are printed, and sent nowhere"},
    {"port", "results are printed, and sent nowhere"},
    {"ci", "the inputs are those of --input, or the archive's samples"},
    {"seed", "Taper draws no random numbers"}};

constexpr std::string_view translated_keys[] = {"backend", "direct_build_folder", "device", "enable_x86_64",
                                                "skip_delegate_node_ops"};

/// ExecuTorch names the operators of its edge graph. These come from others, which a .pt2 has in their place.
constexpr Pair edge_operators[] = {
    {"aten.convolution", "aten.conv1d,aten.conv2d,aten.conv3d,aten.conv_transpose1d,aten.conv_transpose2d"},
    {"aten._softmax", "aten.softmax"},
    {"aten._log_softmax", "aten.log_softmax"},
    {"aten.native_layer_norm", "aten.layer_norm"},
    {"aten.native_group_norm", "aten.group_norm"},
    {"aten._native_batch_norm_legit_no_training", "aten.batch_norm"},
    {"aten.max_pool2d_with_indices", "aten.max_pool2d"},
    {"aten.view_copy", "aten.view,aten.reshape,aten.flatten"},
    {"aten.permute_copy", "aten.permute,aten.transpose"},
    {"aten.expand_copy", "aten.expand"},
    {"aten.select_copy", "aten.select"},
    {"aten.slice_copy", "aten.slice"},
    {"aten.squeeze_copy", "aten.squeeze"},
    {"aten.unsqueeze_copy", "aten.unsqueeze"}};

const std::string_view* look_up(std::span<const Pair> pairs, std::string_view key) {
  const auto found = std::ranges::find(pairs, key, &Pair::first);
  return found != pairs.end() ? &found->second : nullptr;
}

class Translator {
 public:
  explicit Translator(const std::string& path) : path_(path) { set("target", std::string("qnn"), "target"); }

  void take(const Member& member) {
    require_known(member.key);
    // Python's None, and the empty text that some of QnnConfig's keys have in its place.
    if (member.found == "null" || member.value == Value(std::string())) return;
    if (const std::string_view* why = look_up(idle_keys, member.key)) return idle(member.key, *why);
    if (!member.value) misuse("'{}': found {}, which QnnConfig does not take", member.key, member.found);
    if (const std::string_view* name = look_up(same_keys, member.key)) return set(*name, *member.value, member.key);

    if (member.key == "direct_build_folder") misuse("'direct_build_folder': Taper has no direct mode on the DSP");
    if (member.key == "backend") require_htp(as<std::string>(member, "a string"));
    if (member.key == "device") serial_ = as<std::string>(member, "an adb serial");
    if (member.key == "enable_x86_64") simulates_ = as<bool>(member, "true or false");
    if (member.key == "skip_delegate_node_ops") skip_operators(member);
  }

  QnnConfig finish() {
    if (!serial_.empty() && !simulates_) set("device", "adb:" + serial_, "device");
    if (!simulates_) return std::move(config_);
    constexpr std::string_view why = "'enable_x86_64' runs the program on this machine's simulator";
    if (!serial_.empty()) idle("device", why);
    Settings kept;
    for (const auto& [option, value] : config_.settings.values()) {
      if (option->group != Group::device) {
        kept.set(*option, value, option->name);
      } else if (value != Value(false)) {
        idle(std::ranges::find(same_keys, option->name, &Pair::second)->first, why);
      }
    }
    return {kept, config_.notes};
  }

 private:
  template <class T>
  static T as(const Member& member, std::string_view expected) {
    if (!std::holds_alternative<T>(*member.value))
      misuse("'{}': expected {}, found {}", member.key, expected, member.found);
    return std::get<T>(*member.value);
  }

  static void require_known(std::string_view key) {
    List keys(std::begin(translated_keys), std::end(translated_keys));
    for (const Pair& pair : same_keys) keys.emplace_back(pair.first);
    for (const Pair& pair : idle_keys) keys.emplace_back(pair.first);
    if (std::ranges::count(keys, key) == 0) misuse("QnnConfig has no key '{}'{}", key, did_you_mean(key, keys));
  }

  static void require_htp(std::string backend) {
    for (char& letter : backend) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (backend != "htp") misuse("'backend': Taper compiles only for Qualcomm's htp, and not for its {}", backend);
  }

  void skip_operators(const Member& member) {
    const Option& option = *find_option(member.key);
    Settings listed;
    listed.set(option, *member.value, fmt::format("'{}'", member.key));
    for (const std::string& name : std::get<List>(listed.values().at(&option))) {
      const std::string_view* sources = look_up(edge_operators, name.substr(0, name.find('.', name.find('.') + 1)));
      set(member.key, sources != nullptr ? std::string(*sources) : name, member.key);
    }
  }

  void set(std::string_view option, const Value& value, std::string_view key) {
    config_.settings.set(*find_option(option), value, fmt::format("'{}'", key));
  }
  void idle(std::string_view key, std::string_view why) {
    config_.notes.push_back(fmt::format("{}: '{}' has no meaning here: {}", path_, key, why));
  }

  const std::string& path_;
  QnnConfig config_;
  std::string serial_;
  bool simulates_ = false;
};

}  // namespace

QnnConfig parse_qnn_config(std::string_view contents, const std::string& path) {
  Translator translator(path);
  read_members(contents, path, [&](const Member& member) { translator.take(member); });
  return translator.finish();
}

}  // namespace taper::options
