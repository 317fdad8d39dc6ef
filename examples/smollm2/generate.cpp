// Greedy decoding through two methods of one program, which share their weights and their key-value cache.
//
//   generate PROGRAM.pte COUNT TOKEN...      prints the COUNT tokens that follow the prompt

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "taper/session/session.h"
#include "taper/support/error.h"

namespace {

using taper::DType;
using taper::HostTensor;

/// Feeds the tokens that start at `position`, and gives the likeliest next one.
int64_t next_token(taper::session::Session& session, const char* method, std::span<const int64_t> tokens,
                   int64_t position) {
  const HostTensor inputs[] = {HostTensor::from_values(DType::i64, {1, std::ssize(tokens)}, tokens),
                               HostTensor::from_values<int64_t>(DType::i64, {}, {&position, 1})};
  const HostTensor& logits = session.call_borrowed(inputs, method).outputs.front();
  return std::max_element(logits.data<float>(), logits.data<float>() + logits.numel()) - logits.data<float>();
}

void generate(const std::string& program, int count, const std::vector<int64_t>& prompt) {
  taper::session::Session session(program, {.threads = 0});
  int64_t token = next_token(session, "prefill", prompt, 0);
  fmt::print("{}", token);
  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < count - 1; ++step) {
    token = next_token(session, "decode", {&token, 1}, std::ssize(prompt) + step);
    fmt::print(" {}", token);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("\n");
  fmt::print(stderr, "{:.1f} tokens a second\n", (count - 1) / elapsed.count());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    taper::require(argc > 3, "usage: generate PROGRAM.pte COUNT TOKEN...");
    std::vector<int64_t> prompt;
    for (int i = 3; i < argc; ++i) prompt.push_back(std::stoll(argv[i]));
    generate(argv[1], std::stoi(argv[2]), prompt);
  } catch (const std::exception& error) {
    fmt::print(stderr, "generate: {}\n", error.what());
    return 1;
  }
}
