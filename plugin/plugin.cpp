// A plugin for Clang that helps a model's loops to become vector code, and writes into each whether it did. It changes
// no result, and no function but those loops and their helpers.
//
// The loops are the functions that call `lockstep_loop_report`. Four things keep ordinary C++ in them scalar, or hide
// that it is:
// - A helper that is not inlined. So helpers are marked to be inlined always.
// - A struct of two to four floats, which x86-64 passes as a short vector even to a function that is then inlined. The
//   vectoriser refuses a loop that has vectors already, so those are taken apart again.
// - A switch, which Clang also makes of a chain of ifs. It is turned back into branches.
// - The vectoriser's silence. The call of `lockstep_loop_report` is replaced with the reason; see report.hpp.
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>

#include "report.hpp"

namespace lockstep::plugin {
namespace {

class InlineHelpers : public llvm::PassInfoMixin<InlineHelpers> {
 public:
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    for (llvm::Function& function : module) {
      if (report_call(function) != nullptr) size_of(function);
    }
    sizes_.clear();
    return llvm::PreservedAnalyses::none();
  }

 private:
  /// Before any optimising, and with its own helpers written out. It keeps a tree of calls from taking for ever.
  static constexpr std::size_t most_instructions = 50'000;

  std::size_t size_of(llvm::Function& function) {
    // A function that calls itself meets this first value, and so is too large.
    if (const auto [known, is_new] = sizes_.try_emplace(&function, most_instructions); !is_new) return known->second;
    std::size_t size = function.getInstructionCount();
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      llvm::Function* const callee = call == nullptr ? nullptr : call->getCalledFunction();
      if (callee == nullptr || !may_inline(*callee, function)) continue;
      size = std::min(size + size_of(*callee), most_instructions);
    }
    // The standard library's small functions are inlined anyway, and its large ones are not vector code.
    if (size < most_instructions && !is_standard(function)) function.addFnAttr(llvm::Attribute::AlwaysInline);
    return sizes_[&function] = is_standard(function) ? std::min<std::size_t>(size, 100) : size;
  }

  /// Inlining always would heed neither a definition that the linker may replace, nor one for other instructions.
  static bool may_inline(const llvm::Function& callee, const llvm::Function& caller) {
    return !callee.isDeclaration() && !callee.isInterposable() && !callee.hasFnAttribute(llvm::Attribute::NoInline) &&
           callee.getFnAttribute("target-features") == caller.getFnAttribute("target-features");
  }

  static bool is_standard(const llvm::Function& function) {
    const llvm::StringRef name = function.getName();
    return std::ranges::any_of(std::array{"_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx"},
                               [&](const char* start) { return name.starts_with(start); });
  }

  llvm::DenseMap<const llvm::Function*, std::size_t> sizes_;
};

struct SplitVectors : llvm::PassInfoMixin<SplitVectors> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    if (report_call(function) == nullptr) return llvm::PreservedAnalyses::all();
    llvm::ScalarizerPass scalarizer;
    scalarizer.setScalarizeLoadStore(true);
    return scalarizer.run(function, analyses);
  }
};

struct SplitSwitches : llvm::PassInfoMixin<SplitSwitches> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    if (report_call(function) == nullptr) return llvm::PreservedAnalyses::all();
    return llvm::LowerSwitchPass().run(function, analyses);
  }
};

void add_passes(llvm::PassBuilder& builder) {
  using Level = llvm::OptimizationLevel;
  builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, Level level) {
    if (level.getSpeedupLevel() >= 2) passes.addPass(InlineHelpers());
  });
  builder.registerPeepholeEPCallback([](llvm::FunctionPassManager& passes, Level) { passes.addPass(SplitVectors()); });
  builder.registerOptimizerEarlyEPCallback([](llvm::ModulePassManager& passes, Level) { passes.addPass(Listen()); });
  builder.registerVectorizerStartEPCallback([](llvm::FunctionPassManager& passes, Level) {
    passes.addPass(SplitSwitches());
    passes.addPass(FindObstacles());
  });
  builder.registerOptimizerLastEPCallback([](llvm::ModulePassManager& passes, Level level) {
    passes.addPass(WriteReports{{}, level.getSpeedupLevel() >= 2});
  });
}

}  // namespace
}  // namespace lockstep::plugin

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "lockstep", "1", lockstep::plugin::add_passes};
}
