#include <gtest/gtest.h>

#include "expect_error.h"
#include "taper/options/qnn_config.h"

namespace taper::options {
namespace {

const Groups every_group = [] {
  Groups groups;
  for (const Option& option : table()) groups = groups.with(option.group);
  return groups;
}();

Resolved resolved(const List& words, std::string_view config = "{}", Groups groups = every_group) {
  CommandLine line = parse_command_line(words);
  line.config = parse_config(config, "c.json");
  return resolve(line, groups, "this work");
}

Options from_flags(const List& words) { return resolved(words).options; }
Options from_file(std::string_view config) { return resolved({}, config).options; }

TEST(Options, EachIsTheSameByEitherFlagAndByKey) {
  for (const Option& option : table()) {
    const bool is_text = option.holds<std::string>() || option.holds<List>();
    if (option.name == "qnn_config") continue;  // It sets the others.
    const std::string text(option.choices.empty() ? "x" : option.choices.back());
    const std::string value = is_text ? text : option.holds<bool>() ? "true" : "70";
    const std::string name(option.name);
    const Options by_flag =
        resolve(parse_command_line(List{option.flag() + "=" + value}, {option.group}), every_group, "").options;
    EXPECT_NE(option.value_in(by_flag), option.value_in({})) << name;
    EXPECT_TRUE(by_flag == from_flags(option.holds<bool>() ? List{"--" + name} : List{"--" + name, value})) << name;
    EXPECT_TRUE(by_flag == from_file(fmt::format("{{\"{0}\": {2}{1}{2}}}", name, value, is_text ? "\"" : ""))) << name;
    for (const Option& other : table()) {
      EXPECT_TRUE(&other == &option || other.value_in(by_flag) == other.value_in({})) << name << " sets " << other.name;
    }
  }
}

TEST(Options, ListsSplitAtCommasButPathsDoNot) {
  EXPECT_EQ(from_flags({"--skip-passes", "a, b,", "--skip-passes=c"}).skip_passes, (List{"a", "b", "c"}));
  EXPECT_EQ(from_file(R"({"skip_passes": "a,b"})").skip_passes, (List{"a", "b"}));
  EXPECT_EQ(from_flags({"--input", "a,b c.npy", "--input", "d"}).inputs, (List{"a,b c.npy", "d"}));
}

TEST(Options, OperandsMayComeAnywhere) {
  EXPECT_EQ(parse_command_line(List{"a", "-o", "x", "n=b", "--json", "c", "--", "--d"}).operands,
            (List{"a", "n=b", "c", "--d"}));
}

TEST(Options, AFlagBeatsTheFile) {
  const Options options = resolved({"--threads", "1", "--no-verify=false", "--skip-passes", "b"},
                                   R"({"threads": 4, "no_verify": true, "skip_passes": ["a"], "target": "portable"})")
                              .options;
  EXPECT_TRUE(options == (Options{.target = "portable", .skip_passes = {"b"}, .threads = 1}));
}

TEST(Options, NoneIsSilentlyIgnored) {
  EXPECT_TRUE(fails_with<UsageError>("--target does not apply to this work", [] {
    resolved({"--target", "cpu"}, "{}", {Group::calling});
  }));
  const Resolved shared = resolved({}, R"({"target": "portable", "repeat": 2})", {Group::calling});
  EXPECT_TRUE(shared.options == Options{.repeat = 2});
  EXPECT_EQ(shared.unused_keys, List{"target"});
}

TEST(Options, BadFlagsAreNamed) {
  const std::pair<List, const char*> cases[] = {
      {{"--thread", "2"}, "unknown option --thread; did you mean '--threads'?"},
      {{"-threads", "2"}, "did you mean '--threads'?"},
      {{"--threads"}, "--threads needs a value"},
      {{"-o", "--json"}, "-o needs a value"},
      {{"--threads", "two"}, "--threads: expected an integer from 1 to 1024, found \"two\""},
      {{"--threads", "2x"}, "found \"2x\""},
      {{"--threads", "0"}, "found 0"},
      {{"--repeat", "99999999999999999999"}, "expected an integer"},
      {{"--json=yes"}, "expected true or false"},
      {{"--output="}, "not empty"},
      {{"--target", "cpu", "--target", "portable"}, "--target is given twice"},
      {{"--profile-level", "4"}, "expected one of off, basic, detailed, optrace, or its number from 0 to 3, found 4"},
      {{"--compile-only", "--pre-gen-pte", "a"}, "contradict each other"},
      {{"--skip-passes", "a", "--print-after", "a"}, "which --skip-passes skips"},
  };
  for (const auto& each : cases) EXPECT_TRUE(fails_with<UsageError>(each.second, [&] { from_flags(each.first); }));
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (char16_t unit : text) {
    for (int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8}) bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

TEST(ConfigFile, ReadsAsEditorsSaveIt) {
  const Options clean{.output = "é😀//,}", .skip_passes = {"a"}, .threads = 2};
  const std::u16string wide = uR"({"output": "é😀//,}", "skip_passes": ["a"], "threads": 2})";
  const std::string files[] = {
      "\xef\xbb\xbf{\r\n\"output\": \"é😀//,}\",\r\n\"skip-passes\": [\"a\"],\r\n\"threads\": 2.0\r\n}\r\n",
      R"(// "settings
         {"$schema": "s", /* a, } */ "output": "é😀//,}", "skip_passes": ["a", /* "b" */ ], "threads": 2, # last
         })",
      utf16(u'\ufeff' + wide, false),
      utf16(u'\ufeff' + wide, true),
      utf16(wide, false),
      utf16(wide, true),
  };
  for (const std::string& file : files) EXPECT_TRUE(from_file(file) == clean) << file;
}

TEST(ConfigFile, FaultsAreNamedWithTheirLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"{\n\n\"targte\": \"cpu\"\n}", "c.json:3: unknown key 'targte'; did you mean 'target'?"},
      {"{\n\"threads\": \"2\"\n}", "c.json:2: 'threads': expected an integer from 1 to 1024, found \"2\""},
      {R"({"threads": 1.5})", "found 1.5"},
      {R"({"target": null})", "found null"},
      {R"({"target": {}})", "found an object"},
      {R"({"no_verify": 1})", "expected true or false"},
      {R"({"skip_passes": [1]})", "expected a string or a list of strings"},
      {R"({"output_dir": "a", "output-dir": "b"})", "given twice"},
      {"{\n\"json\": true\n\"threads\": 2}", "c.json:3: not valid JSON"},
      {R"({"percentile": NaN})", "'percentile': expected a number from 50 to 100, found NaN"},
      {R"({"min_snr": Infinity, "threads": 1})", "found Infinity"},
      {R"({"json": True})", "not valid JSON"},
      {R"({"output": "C:\models"})", "write a backslash as"},
      {"{\n\"output\": \"a\n}", "c.json:2: this string is never closed"},
      {"{} /*", "comment is never closed"},
      {"{} {}", "more text after"},
      {"[]", "expected a JSON object"},
      {" // nothing", "the file is empty"},
      {"{\"output\": \"\xe9\"}", "save it as UTF-8"},
  };
  for (const auto& each : cases) EXPECT_TRUE(fails_with<UsageError>(each.second, [&] { from_file(each.first); }));
}

TEST(ConfigFile, EveryCutIsRefused) {
  const std::string_view whole = R"({"inputs": ["a\"", "b"], /* c */ "threads": 12, "json": true})";
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(from_file(whole.substr(0, size)), UsageError) << size;
}

Options from_qnn_config(std::string_view config) {
  return resolve({.config = parse_qnn_config(config, "q.json").settings}, every_group, "").options;
}

TEST(QnnConfig, KeysBecomeOptions) {
  Options expected{.target = "qnn", .skip_delegate_node_ops = {"aten.softmax", "aten.relu.default"}};
  expected.device = "adb:R5C";
  expected.adb_host = "lab";
  expected.soc_model = "SM8650";
  expected.pre_gen_pte = "out";
  expected.profile_level = "detailed";
  expected.htp_performance_mode = "balanced";
  expected.skip_push = expected.shared_buffer = expected.online_prepare = expected.dump_intermediate_outputs = true;
  EXPECT_TRUE(expected == from_qnn_config(R"({"soc_model": "SM8650", "backend": "HTP", "device": "R5C", "host": "lab",
      "online_prepare": true, "shared_buffer": true, "dump_intermediate_outputs": true, "profile_level": 2,
      "enable_x86_64": false, "compile_only": false, "pre_gen_pte": "out", "skip_push": true, "htp_performance_mode": 8,
      "skip_delegate_node_ops": "aten._softmax.default,aten.relu.default", "direct_build_folder": null, "ip": ""})"));
  EXPECT_TRUE(from_qnn_config(R"({"device": "R5C", "skip_push": true, "enable_x86_64": true})") ==
              Options{.target = "qnn"});
}

TEST(QnnConfig, NoKeyIsSilentlyIgnored) {
  for (const char* key : {"build_folder", "target", "skip_delegate_node_ids", "ip", "port", "ci", "seed"}) {
    const List notes = parse_qnn_config(fmt::format(R"({{"{}": "x"}})", key), "q.json").notes;
    EXPECT_TRUE(notes.size() == 1 && notes[0].starts_with(fmt::format("q.json: '{}' has no meaning here", key))) << key;
  }
  EXPECT_EQ(parse_qnn_config(R"({"device": "R5C", "host": "lab", "enable_x86_64": true})", "q.json").notes.size(), 2);
  const std::pair<const char*, const char*> cases[] = {
      {"{\n\"soc\": 1}", "q.json:2: QnnConfig has no key 'soc'"},
      {R"({"backend": "gpu"})", "not for its gpu"},
      {R"({"direct_build_folder": "b"})", "no direct mode"},
      {R"({"device": 7})", "'device': expected an adb serial, found 7"},
      {R"({"profile_level": 9})", "'profile_level': expected one of off"},
  };
  for (const auto& each : cases) EXPECT_TRUE(fails_with<UsageError>(each.second, [&] { from_qnn_config(each.first); }));
}

}  // namespace
}  // namespace taper::options
