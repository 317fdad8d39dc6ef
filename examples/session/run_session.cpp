// Runs a program on the numbers of standard input, and prints its outputs.
//
//   run_session PROGRAM.pte < NUMBERS

#include <iostream>
#include <vector>

#include "taper/session/session.h"
#include "taper/support/error.h"

int main(int argc, char** argv) try {
  taper::require(argc == 2, "usage: run_session PROGRAM.pte < NUMBERS");
  taper::session::Session session(argv[1], {.threads = 2});

  std::vector<taper::HostTensor> inputs;
  for (const taper::session::Port& port : session.method().inputs) {
    std::vector<double> numbers(port.shape.numel());
    for (double& number : numbers) taper::require(std::cin >> number, "too few numbers for {}", port.name);
    inputs.push_back(taper::HostTensor::from_values<double>(port.dtype, port.shape, numbers));
  }

  const taper::session::Results results = session.call(inputs);
  for (const taper::HostTensor& output : results.outputs) {
    for (int64_t i = 0; i < output.numel(); ++i) fmt::print("{}\n", output.at(i));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "run_session: {}\n", error.what());
  return 1;
}
