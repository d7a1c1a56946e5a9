#include "engine/call/vector_report.hpp"

#include <fmt/format.h>

namespace lockstep::engine {
namespace {

/// What the signature alone rules out, or "".
std::string obstacle_of(const Schema& schema, const FunctionInfo& function) {
  for (const auto& [use, name] :
       {std::pair(Use::contacts, "Contacts"), {Use::events, "Events"}, {Use::output, "Output"}}) {
    if (function.uses(use)) return fmt::format("it takes {}", name);
  }
  if (!function.with_mail.empty() || !function.without_mail.empty())
    return "it runs for a list of rows, chosen by mail";
  if (function.spec->vectorises) return "";
  if (function.is_sequential) return "it is sequential";
  if (function.shares_outbox) return "it sends one type of mail in two ways";
  for (const FunctionInstance& instance : function.instances) {
    for (const SearchInfo& search : instance.searches) {
      if (function.parameters[search.parameter].argument->use == Use::near &&
          !(function.spec->prescans && schema.is_square_search(instance.table, search, function.radius)))
        return "it takes Near, which is vector code only within 1 on its own lattice; Fold is anywhere";
    }
  }
  if (function.instances.front().query != none && !function.spec->masks_prescans)
    return "it runs for a list of rows, chosen by an optional component";
  return "";
}

const char* report_of(const FunctionInfo& function, detail::LoopKind kind, Simd simd) {
  const std::vector<std::byte*> columns(function.instances.front().columns.size());
  const char* report = nullptr;
  function.spec->run(
      {.columns = columns.data(), .kind = kind, .simd = simd, .clock = {}, .key = {}, .report = &report});
  LOCKSTEP_ASSERT(report != nullptr);
  return report;
}

std::string scalar_rows_of(const FunctionInfo& function, detail::LoopKind kind) {
  std::vector<std::string> rows;
  if (kind == detail::LoopKind::unmailed) rows.emplace_back("have mail");
  if (function.uses(Use::send) || function.uses(Use::remind) || function.uses(Use::emit)) rows.emplace_back("send");
  if (function.uses(Use::post)) rows.emplace_back("post twice");
  if (std::ranges::any_of(function.reaches, [](const Reach& reach) { return reach.terms != none; }))
    rows.emplace_back("add twice");
  if (function.uses(Use::spawn) || function.uses(Use::link)) rows.emplace_back("give birth");
  if (function.uses(Use::near)) rows.emplace_back("lie at an edge");
  return rows.empty() ? "" : fmt::format("but for rows that {}", fmt::join(rows, " or "));
}

}  // namespace

bool is_vector_code(const FunctionInfo& function, detail::LoopKind kind, Simd simd) {
  return simd != Simd::none && *report_of(function, kind, simd) == 0;
}

detail::LoopKind prescan_of(const FunctionInfo& function, Simd simd) {
  const bool letters_hinder =
      function.opened_inbox != none && *report_of(function, detail::LoopKind::prescan, simd) != 0;
  return letters_hinder ? detail::LoopKind::unmailed : detail::LoopKind::prescan;
}

std::vector<VectorReport> report_vector_code(const Schema& schema, const FunctionInfo& function, Simd simd) {
  if (function.instances.front().table == none) return {};
  std::vector<VectorReport> reports;
  const char* const no_vectors = simd == Simd::none ? "no vector instructions are in use" : nullptr;
  for (const auto& [argument, subject, inner] : function.parameters) {
    if (argument->use != Use::fold) continue;
    const char* obstacle = no_vectors;
    if (obstacle == nullptr && function.instances.front().searches.front().goes_row_by_row())
      obstacle = "each entity has its own radius, or meets only its nearest";
    if (obstacle == nullptr) argument->fold({.simd = simd, .report = &obstacle});
    reports.push_back({schema.tables[subject].name, *obstacle == 0, obstacle});
  }
  const std::string ruled_out = no_vectors != nullptr ? no_vectors : obstacle_of(schema, function);
  if (!ruled_out.empty()) {
    reports.push_back({"", false, ruled_out});
    return reports;
  }
  const detail::LoopKind kind = !function.spec->vectorises                 ? prescan_of(function, simd)
                                : function.instances.front().query != none ? detail::LoopKind::masked
                                                                           : detail::LoopKind::all;
  const std::string obstacle = report_of(function, kind, simd);
  std::string remark = obstacle.empty() ? scalar_rows_of(function, kind) : obstacle;
  if (obstacle.empty() && function.reads_views()) {
    remark += fmt::format("{}scalar {}if it reads by keys that are far apart", remark.empty() ? "" : "; ",
                          function.may_fetch ? "on several workers, or " : "");
  }
  reports.push_back({"", obstacle.empty(), remark});
  return reports;
}

}  // namespace lockstep::engine
