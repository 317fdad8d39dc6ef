// Runs what compile_extended wrote, on rows of eight numbers from standard input.
//
//   run_extended PROGRAM.pte < NUMBERS

#include <iostream>
#include <iterator>
#include <vector>

#include "kernel.h"
#include "taper/kernels/registry/registry.h"
#include "taper/session/session.h"
#include "taper/support/error.h"

int main(int argc, char** argv) try {
  taper::require(argc == 2, "usage: run_extended PROGRAM.pte < NUMBERS");
  taper::kernels::register_kernel(demo::swiglu_kernel);
  taper::session::Session session(argv[1]);

  const std::vector<float> numbers(std::istream_iterator<float>(std::cin), {});
  const auto input = taper::HostTensor::from_values<float>(taper::DType::f32, {std::ssize(numbers) / 8, 8}, numbers);
  const taper::HostTensor output = session.call({&input, 1}).outputs.at(0);
  for (int64_t i = 0; i < output.numel(); ++i) fmt::print("{}\n", output.at(i));
} catch (const std::exception& error) {
  fmt::print(stderr, "run_extended: {}\n", error.what());
  return 1;
}
