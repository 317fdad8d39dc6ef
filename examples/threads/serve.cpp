// One loaded program serves several threads, which share its weights. Standard input holds requests, one after another,
// for a program of one input. The answers are printed in the same order.
//
//   serve PROGRAM.pte THREADS < NUMBERS

#include <atomic>
#include <future>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "taper/session/session.h"
#include "taper/support/error.h"

namespace {

using taper::HostTensor;
using taper::session::Session;

std::vector<HostTensor> read_requests(const taper::session::Port& port) {
  const std::vector<double> numbers(std::istream_iterator<double>(std::cin), {});
  const size_t each = port.shape.numel();
  taper::require(each > 0 && numbers.size() % each == 0, "each request needs {} numbers", each);
  std::vector<HostTensor> requests;
  for (size_t start = 0; start < numbers.size(); start += each)
    requests.push_back(HostTensor::from_values<double>(port.dtype, port.shape, {&numbers[start], each}));
  return requests;
}

std::vector<HostTensor> serve(const Session& program, int threads, const std::vector<HostTensor>& requests) {
  std::vector<HostTensor> answers(requests.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    Session own = program.clone();
    for (size_t i = next++; i < requests.size(); i = next++) answers[i] = own.call({&requests[i], 1}).outputs.at(0);
  };
  std::vector<std::future<void>> workers;
  for (int i = 0; i < threads; ++i) workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) worker.get();
  return answers;
}

}  // namespace

int main(int argc, char** argv) try {
  taper::require(argc == 3 && std::stoi(argv[2]) > 0, "usage: serve PROGRAM.pte THREADS < NUMBERS");
  // The requests are what runs in parallel, so each call stays on its caller's thread.
  const Session program(argv[1], {.threads = 1});
  for (const HostTensor& answer : serve(program, std::stoi(argv[2]), read_requests(program.method().inputs.at(0)))) {
    for (int64_t i = 0; i < answer.numel(); ++i) fmt::print("{}\n", answer.at(i));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "serve: {}\n", error.what());
  return 1;
}
