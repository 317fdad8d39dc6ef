#include "taper/backends/arm/compile/backends.h"
#include "taper/backends/arm/compile/from_tosa.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/options/settings.h"

namespace taper::backends::arm {
namespace {

class TosaBackend final : public FromTosa {
 public:
  using FromTosa::FromTosa;

  std::string_view name() const override { return "tosa"; }

 private:
  partition::DelegateBlob package(const tosa::Graph& graph, std::vector<std::byte> file) const override {
    return {.backend_id = std::string(tosa_backend_id),
            .bytes = file,
            .compile_specs = {{"tosa_spec", graph.specification()}, {"output_format", "tosa"}},
            .artifacts = {{".tosa", file}}};
  }
};

}  // namespace

std::shared_ptr<const partition::Backend> tosa_backend(const Options& options) {
  if (options.tosa_version != "1.0" && options.tosa_version != "1.1")
    options::misuse("--tosa-version: expected 1.0 or 1.1, found '{}'", options.tosa_version);
  return std::make_shared<TosaBackend>(tosa::Profile{.shape_operators = options.tosa_version == "1.1"});
}

}  // namespace taper::backends::arm
