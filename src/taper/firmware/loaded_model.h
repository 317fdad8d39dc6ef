#pragma once

#include "taper/firmware/firmware.h"
#include "taper/runtime/program.h"

/// The runtime's Program, with all that a C caller cannot hold.
struct taper_firmware {
 public:
  static constexpr size_t narrow_size = 144;

  /// Takes from `allocator` all the memory that the model will ever use, its own included, and then forgets it. The
  /// compiler sizes an arena by calling this very function.
  static taper::Result<taper_firmware*> load(const taper_firmware_model& model, taper::Allocator& allocator);

  taper_firmware(taper::Allocator& allocator, std::span<const taper::kernels::Kernel> kernels,
                 std::span<taper::runtime::DelegateLoader* const> loaders)
      : loan_(allocator), program_({.allocator = loan_, .kernels = kernels, .loaders = loaders}) {}

  taper::Status run(const char* method_name, std::span<const taper_firmware_tensor> inputs);
  taper::EValue::List outputs() const { return outputs_; }
  void reset_state() { program_.reset_state(); }

 private:
  /// Another allocator's memory, for as long as loading takes.
  class Loan final : public taper::Allocator {
   public:
    explicit Loan(Allocator& lender) : lender_(&lender) {}

    void* allocate(size_t bytes, size_t alignment) override { return allocate_table(bytes, bytes, alignment); }
    void* allocate_table(size_t bytes, size_t narrow_bytes, size_t alignment) override {
      return lender_ != nullptr ? lender_->allocate_table(bytes, narrow_bytes, alignment) : nullptr;
    }
    void release(void* /*block*/) override {}
    void end() { lender_ = nullptr; }

   private:
    Allocator* lender_;
  };

  struct Input {
    static constexpr size_t narrow_size = 160;

    taper::Tensor tensor;
  };

  taper::Status prepare(taper::Bytes program);

  Loan loan_;
  taper::runtime::Program program_;
  /// As many as the method with the most inputs has.
  std::span<Input> inputs_;
  std::span<taper::EValue> arguments_;
  taper::EValue::List outputs_;
};
