#pragma once

#include <functional>
#include <memory>

#include "taper/ir/value.h"

namespace taper::import {

class Variable;
using VariablePtr = std::shared_ptr<Variable>;

/// A tensor of the archive. Unlike a Value it can be written in place, also through a view, and every tensor that
/// shares its memory then changes. This class turns that into SSA. Reading and writing add nodes, so both need a
/// Builder.
class Variable {
 public:
  /// Computes a view's elements from its parent's.
  using Replay = std::function<ir::Value(ir::Value parent)>;

  explicit Variable(ir::Value value) : value_(value) {}
  /// `load` is called when the value is first needed, so that an unused weight is never read.
  explicit Variable(std::function<ir::Value()> load) : load_(std::move(load)) {}
  /// A view of `parent`, whose elements are now `value`. If it `overlaps` itself, a write through it is refused.
  Variable(ir::Value value, VariablePtr parent, Replay replay, bool overlaps);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

  ir::Value read();
  void write(ir::Value value);
  /// Whether its memory has been written, through any view.
  bool was_written() const { return owner_->writes_ > 0; }

 private:
  ir::Value value_;
  std::function<ir::Value()> load_;
  VariablePtr parent_;
  Replay replay_;
  bool overlaps_ = false;
  Variable* owner_ = this;
  /// The writes to the owner's memory that `value_` reflects.
  uint64_t writes_ = 0;
};

}  // namespace taper::import
