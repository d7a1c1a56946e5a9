// Finds out why a model's loop is not vector code, and builds the answer into it.
//
// The loops that matter carry LOCKSTEP_REPORTED. The commonest obstacles are looked for just before the vectoriser
// runs, since only then can they be put in a modeller's words. For any other, the vectoriser's own remark serves.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Support/Path.h>

namespace lockstep::plugin {

/// Null unless the function holds a model's vector loop.
inline llvm::CallBase* report_call(const llvm::Function& function) {
  llvm::Function* const marker = function.getParent()->getFunction("lockstep_loop_report");
  if (marker == nullptr) return nullptr;
  for (llvm::User* user : marker->users()) {
    auto* const call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call != nullptr && call->getFunction() == &function) return call;
  }
  return nullptr;
}

inline bool is_reported(llvm::MDNode* loop) {
  return loop != nullptr && llvm::findOptionMDForLoopID(loop, "llvm.loop.distribute.enable") != nullptr;
}

inline constexpr const char* obstacle_key = "lockstep.obstacle";

/// The first is kept.
inline void note_obstacle(const llvm::Function& function, const std::string& text) {
  llvm::CallBase* const call = report_call(function);
  if (call == nullptr || call->hasMetadata(obstacle_key)) return;
  llvm::LLVMContext& context = call->getContext();
  call->setMetadata(obstacle_key, llvm::MDNode::get(context, llvm::MDString::get(context, text)));
}

/// The innermost line of the model's own code, as " at FILE:LINE".
inline std::string place_of(const llvm::DILocation* place) {
  for (; place != nullptr; place = place->getInlinedAt()) {
    const llvm::StringRef file = place->getFilename();
    if (place->getLine() == 0 || file.contains("include/lockstep/") || file.contains("include/c++/")) continue;
    return " at " + llvm::sys::path::filename(file).str() + ":" + std::to_string(place->getLine());
  }
  return "";
}

struct FindObstacles : llvm::PassInfoMixin<FindObstacles> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    if (report_call(function) == nullptr) return llvm::PreservedAnalyses::all();
    for (const llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
      if (!is_reported(loop->getLoopID())) continue;
      if (!loop->isInnermost())
        note_obstacle(function, "it has a loop of unknown length" + place_of(loop->getSubLoops()[0]->getStartLoc()));
      for (const llvm::BasicBlock* block : loop->blocks()) {
        for (const llvm::Instruction& instruction : *block) look_at(instruction);
      }
      llvm::SmallVector<llvm::Loop::Edge> exits;
      loop->getExitEdges(exits);
      for (const auto& [from, to] : exits) {
        if (from != loop->getLoopLatch())
          note_obstacle(function, "it may throw" + place_of(from->getTerminator()->getDebugLoc()));
      }
    }
    return llvm::PreservedAnalyses::all();
  }

  static void look_at(const llvm::Instruction& instruction) {
    const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call)) return;
    const llvm::Function* const callee = call->getCalledFunction();
    std::string name = callee == nullptr ? "through a pointer" : llvm::demangle(callee->getName());
    name = llvm::StringRef(name).rsplit('(').first.str();
    const bool throws = name.starts_with("__cxa") || name.starts_with("lockstep::detail::throw");
    note_obstacle(*call->getFunction(), (throws ? "it may throw" : "it calls " + name) + place_of(call->getDebugLoc()));
  }
};

/// Takes the vectoriser's remarks, and passes on whatever the compiler would have heard.
class Listener : public llvm::DiagnosticHandler {
 public:
  explicit Listener(std::unique_ptr<llvm::DiagnosticHandler> next) : next_(std::move(next)) {}

  [[nodiscard]] bool isAnyRemarkEnabled() const override { return true; }
  [[nodiscard]] bool isAnalysisRemarkEnabled(llvm::StringRef pass) const override {
    return next_->isAnalysisRemarkEnabled(pass);
  }
  [[nodiscard]] bool isMissedOptRemarkEnabled(llvm::StringRef pass) const override {
    return next_->isMissedOptRemarkEnabled(pass);
  }
  [[nodiscard]] bool isPassedOptRemarkEnabled(llvm::StringRef pass) const override {
    return next_->isPassedOptRemarkEnabled(pass);
  }

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    const auto* const remark = llvm::dyn_cast<llvm::DiagnosticInfoIROptimization>(&diagnostic);
    if (remark != nullptr && !llvm::isa<llvm::DiagnosticInfoOptimizationFailure>(remark)) hear(*remark);
    const bool is_handled = next_->handleDiagnostics(diagnostic);
    next_->HasErrors |= HasErrors;
    return is_handled;
  }

 private:
  // A remark on the whole loop follows the one that gives the cause.
  void hear(const llvm::DiagnosticInfoIROptimization& remark) {
    const std::string message = remark.getMsg();
    if (llvm::StringRef cause = message; cause.consume_front("loop not vectorized: ")) cause_ = cause.str();
    const bool is_too_slow = remark.getRemarkName() == "VectorizationNotBeneficial";
    if (!is_too_slow && remark.getRemarkName() != "MissedDetails") return;
    const auto closes_loop = [](const llvm::BasicBlock* block) {
      return is_reported(block->getTerminator()->getMetadata(llvm::LLVMContext::MD_loop));
    };
    if (llvm::none_of(llvm::predecessors(llvm::cast<llvm::BasicBlock>(remark.getCodeRegion())), closes_loop)) return;
    note_obstacle(remark.getFunction(), is_too_slow ? "Clang expects no gain from it" : "Clang says: " + cause_);
  }

  std::unique_ptr<llvm::DiagnosticHandler> next_;
  std::string cause_;
};

struct Listen : llvm::PassInfoMixin<Listen> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    llvm::LLVMContext& context = module.getContext();
    context.setDiagnosticHandler(std::make_unique<Listener>(context.getDiagnosticHandler()));
    return llvm::PreservedAnalyses::all();
  }
};

struct WriteReports : llvm::PassInfoMixin<WriteReports> {
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) const {
    for (const llvm::Function& function : module) {
      if (!vectorises) note_obstacle(function, "it was compiled without -O2 or -O3");
      while (llvm::CallBase* const call = report_call(function)) {
        const llvm::MDNode* const obstacle = call->getMetadata(obstacle_key);
        const llvm::StringRef text =
            obstacle == nullptr ? "" : llvm::cast<llvm::MDString>(obstacle->getOperand(0))->getString();
        call->replaceAllUsesWith(llvm::IRBuilder<>(call).CreateGlobalString(text));
        call->eraseFromParent();
      }
    }
    return llvm::PreservedAnalyses::none();
  }

  bool vectorises;
};

}  // namespace lockstep::plugin
