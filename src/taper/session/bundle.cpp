#include "taper/session/bundle.h"

#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/support/error.h"
#include "taper/support/text.h"
#include "taper/wire/bundle_generated.h"

namespace taper::session {
namespace {

namespace wire = pte::wire::bundle;
using pte::items;

class CaseReader {
 public:
  explicit CaseReader(size_t file_bytes) : bytes_left_(file_bytes) {}

  std::vector<HostTensor> read(const flatbuffers::Vector<flatbuffers::Offset<wire::Value>>* values) {
    std::vector<HostTensor> tensors;
    for (const wire::Value* value : items(values)) tensors.push_back(read(*value));
    return tensors;
  }

 private:
  template <class Number>
  static HostTensor scalar(DType dtype, Number number) {
    return HostTensor::from_values<Number>(dtype, {}, {&number, 1});
  }

  HostTensor read(const wire::Value& value) {
    if (const auto* number = value.value_as_Int()) return scalar(DType::i64, number->value());
    if (const auto* number = value.value_as_Bool()) return scalar(DType::boolean, number->value());
    if (const auto* number = value.value_as_Double()) return scalar(DType::f64, number->value());
    const wire::Tensor* tensor = value.value_as_Tensor();
    require(tensor, "a test case holds a value of the unknown kind {}", static_cast<int>(value.value_type()));
    const pte::StoredType type = check(pte::StoredType::read(tensor->dtype(), tensor->sizes(), tensor->dim_order()));
    const Bytes data = pte::bytes_of(tensor->data());
    require(data.size() >= type.bytes, "a test case's {}{} tensor needs {} bytes, and has {}", type.dtype, type.shape,
            type.bytes, data.size());
    require(type.bytes <= bytes_left_, "the test cases hold more bytes than the file has");
    bytes_left_ -= type.bytes;
    return HostTensor::copy_of(type.view(data.data()));
  }

  size_t bytes_left_;
};

}  // namespace

Bundle read_bundle(Bytes file) {
  const auto* root = pte::verified_root<wire::Bundle>(file);
  require(root, "the file is damaged or cut short: its tables are not well formed");
  Bundle bundle{.program = pte::bytes_of(root->program())};
  CaseReader reader(file.size());
  pte::CopyBudget budget(file.size());
  for (const wire::Suite* suite : items(root->suites())) {
    for (const wire::Case* test : items(suite->cases())) {
      check(budget.spend(suite->method()));
      bundle.test_cases.push_back(
          {suite->method()->str(), reader.read(test->inputs()), reader.read(test->expected_outputs())});
    }
  }
  return bundle;
}

}  // namespace taper::session
