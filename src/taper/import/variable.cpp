#include "taper/import/variable.h"

#include "taper/ir/node.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"

namespace taper::import {
namespace {

using ir::Value;

/// Works for any view: the view of each element's position says where that element goes.
Value write_back_by_position(Value parent, const Variable::Replay& replay, Value elements) {
  const Value positions = replay(ops::view({ops::arange({parent.numel()}), parent.shape()}));
  const Value flat = ops::view({parent, {parent.numel()}});
  const ir::Dims count{positions.numel()};
  return ops::view(
      {ops::index_put({flat, {ops::view({positions, count})}, ops::view({elements, count}), false}), parent.shape()});
}

/// The parent, with `elements` in place of its view. It undoes the view's core operators one by one.
Value write_back(Value parent, const Variable::Replay& replay, Value elements) {
  Value updated = elements;
  for (Value step = replay(parent); step != parent; step = step.producer()->inputs().front()) {
    if (const auto view = produced_by(step, ops::view)) {
      updated = ops::view({updated, view->input.shape()});
    } else if (const auto permute = produced_by(step, ops::permute)) {
      updated = ops::permute({updated, ops::inverse_permutation(permute->axes)});
    } else if (const auto slice = produced_by(step, ops::slice)) {
      updated = ops::slice_scatter({slice->input, updated, slice->axis, slice->start, slice->end, slice->step});
    } else {
      return write_back_by_position(parent, replay, elements);
    }
  }
  return updated;
}

}  // namespace

Variable::Variable(Value value, VariablePtr parent, Replay replay)
    : value_(value),
      parent_(std::move(parent)),
      replay_(std::move(replay)),
      owner_(parent_->owner_),
      writes_(owner_->writes_) {}

Value Variable::read() {
  if (!value_) value_ = load_();
  if (writes_ != owner_->writes_) {
    value_ = replay_(parent_->read());
    writes_ = owner_->writes_;
  }
  return value_;
}

void Variable::write(Value value) {
  if (parent_) {
    parent_->write(write_back(parent_->read(), replay_, value));
    writes_ = owner_->writes_;
  } else {
    ++writes_;
  }
  value_ = value;
}

}  // namespace taper::import
