#include "taper/formats/pte/writer/signature_writer.h"

#include "taper/formats/pte/framing.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/wire/signature_generated.h"

namespace taper::pte {
namespace {

using draft::Signature;
using flatbuffers::FlatBufferBuilder;

static_assert(static_cast<int>(Signature::Term::Kind::maximum) == static_cast<int>(wire::TermKind::MAX),
              "the draft lists the kinds of term as the schema does");

auto build_ports(FlatBufferBuilder& builder, const std::vector<Signature::Port>& ports) {
  return build_tables(builder, ports, [&](const Signature::Port& port) {
    const auto extents = build_tables(builder, port.extents, [&](const Signature::Extent& extent) {
      return wire::CreateExtent(builder, builder.CreateString(extent.text), extent.min, extent.max, extent.example,
                                extent.equals);
    });
    return wire::CreatePort(builder, builder.CreateString(port.name), extents);
  });
}

auto build_signature(FlatBufferBuilder& builder, const draft::Plan& plan) {
  const Signature& signature = *plan.signature;
  const auto inputs = build_ports(builder, signature.inputs);
  const auto outputs = build_ports(builder, signature.outputs);
  const auto terms = build_tables(builder, signature.terms, [&](const Signature::Term& term) {
    return wire::CreateTerm(builder, static_cast<wire::TermKind>(term.kind), term.left, term.right, term.value,
                            term.scale);
  });
  const auto guards = build_tables(builder, signature.guards, [&](const Signature::Guard& guard) {
    return wire::CreateGuard(builder, guard.term, builder.CreateString(guard.text));
  });
  const auto nodes = builder.CreateVector(plan.instruction_nodes);
  const auto leaves = builder.CreateString(signature.leaves);
  return wire::CreateSignature(builder, builder.CreateString(plan.name), inputs, outputs, terms, guards, nodes, leaves);
}

}  // namespace

std::optional<SharedBytes> encode_signatures(const draft::Program& program) {
  FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<wire::Signature>> methods;
  for (const draft::Plan& plan : program.plans) {
    if (plan.signature) methods.push_back(build_signature(builder, plan));
  }
  if (methods.empty()) return std::nullopt;
  builder.Finish(wire::CreateSignaturesDirect(builder, signature_version, &methods), signature_identifier.data());
  return SharedBytes::copy_of(finished_bytes(builder));
}

}  // namespace taper::pte
