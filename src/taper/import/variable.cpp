#include "taper/import/variable.h"

#include <utility>

#include "taper/ir/node.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"

namespace taper::import {
namespace {

using ir::Value;

/// Works for any view that does not overlap itself: the view of each element's position says where that element goes.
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

Variable::Variable(Value value, VariablePtr parent, Replay replay, bool overlaps)
    : value_(value),
      parent_(std::move(parent)),
      replay_(std::move(replay)),
      overlaps_(overlaps),
      owner_(parent_->owner_),
      writes_(owner_->writes_) {}

// A chain of views may be as long as the graph, so nothing here recurses along it.

Variable::~Variable() {
  while (parent_.use_count() == 1) parent_ = std::exchange(parent_->parent_, nullptr);
}

Value Variable::read() {
  if (!value_) value_ = load_();
  std::vector<Variable*> stale;
  for (Variable* view = this; view->writes_ != owner_->writes_; view = view->parent_.get()) stale.push_back(view);
  for (; !stale.empty(); stale.pop_back()) {
    Variable& view = *stale.back();
    view.value_ = view.replay_(view.parent_->read());
    view.writes_ = owner_->writes_;
  }
  return value_;
}

void Variable::write(Value value) {
  ir::Values values{value};
  for (Variable* view = this; view != owner_; view = view->parent_.get()) {
    require(!view->overlaps_,
            "this writes in place through a view whose elements share memory, as after expand() or "
            "unfold(); clone() that view first");
    values.push_back(write_back(view->parent_->read(), view->replay_, values.back()));
  }
  const uint64_t writes = owner_->writes_ + 1;
  Variable* written = this;
  for (const Value each : values) {
    written->value_ = each;
    written->writes_ = writes;
    written = written->parent_.get();
  }
}

}  // namespace taper::import
