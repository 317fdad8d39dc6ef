#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "taper/cpu/plan.h"
#include "taper/runtime/delegate.h"

namespace taper::cpu {

/// What tells apart the packings of one weight, along with any numbers that they depend on.
struct PackForm {
  enum : int64_t { panels, words, offsets, levels, int4 };
};

/// Builds a plan, one stage at a time. Every buffer that a stage allocates or `use`s lives through all its steps.
class Planner {
 public:
  /// Hears of the source bytes that packing has finished with. It is empty unless they are constant.
  using DoneWith = std::function<void(Bytes)>;
  using Pack = std::function<void(const Frame& frame, float* target, const DoneWith& done_with)>;

  Planner(Resources& resources, PackedWeights& packed);

  const Kernels& kernels() const { return **resources_.kernels; }
  int threads() const { return resources_.pool.threads(); }

  Stage& begin_stage();
  void add_step(std::string_view kernel, uint64_t flops, std::function<void(Frame&)> run);

  /// Dense, row-major views of memory from outside the plan.
  View argument(size_t index, const Type& type);
  View constant(const void* data, const Type& type);
  View scalar(float value);
  /// Makes a dense view that covers a whole temporary live in that argument instead, if it is such a view.
  bool move_to_argument(const View& view, size_t index);

  /// A dense temporary.
  View allocate(const Shape& shape, const Order& order, DType dtype = DType::f32);
  View allocate(const Shape& shape) { return allocate(shape, row_major(shape.rank())); }
  const View& use(const View& view);

  template <class T>
  Slot<T> scratch(int64_t count) {
    return {reserve_scratch(count, sizeof(T))};
  }

  /// For a step's own table, whose length a file may choose. False if the memory limit has no room for it: the table
  /// then stays empty, and `finish` fails.
  template <class T>
  bool reserve_table(std::vector<T>& table, int64_t count) {
    if (!has_room_for_table(count, sizeof(T))) return false;
    table.reserve(count);
    return true;
  }

  /// `floats` floats that `pack` derives from `sources`. If those are constant, that happens once, as the plan is
  /// finished; otherwise it is a step. `form` starts with a PackForm.
  Ref pack(std::initializer_list<View> sources, std::initializer_list<int64_t> form, int64_t floats, Pack pack);

  Result<Plan> finish(std::vector<Type> outputs, const runtime::NamedData& named_data) &&;

 private:
  struct PendingPack {
    PackKey key;
    uint32_t buffer;
    size_t byte_offset;
    Pack pack;
  };

  Ref add_buffer(const Buffer& buffer);
  /// Also keeps the sum of all requests far from overflow.
  size_t checked_bytes(const Shape& shape, size_t element_size);
  size_t reserve_scratch(int64_t count, size_t element_size);
  bool has_room_for_table(int64_t count, size_t item_size);
  Status pack_pending(const runtime::NamedData& named_data);

  Resources& resources_;
  PackedWeights& packed_;
  Plan plan_;
  size_t stage_scratch_bytes_ = 0;
  size_t requested_bytes_ = 0;
  size_t table_bytes_ = 0;
  bool too_large_ = false;
  std::map<PackKey, Ref> pack_refs_;
  std::vector<PendingPack> pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace taper::cpu
