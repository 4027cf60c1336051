#include "inject/host/operators.hpp"

#include <atomic>

#include "inject/core/guest.hpp"
#include "inject/nvtx/ranges.hpp"

namespace warpglass {
namespace {

constinit std::atomic<void (*)(bool)> operator_switch;

const Text* operator_domain() {
  static constinit std::atomic<const Text*> domain;
  if (domain == nullptr) {
    prepare_ranges();
    guarded([] { domain = &intern("PyTorch"); });
  }
  return domain;
}

}  // namespace

void push_operator(const char* name) { push_range(operator_domain(), name, {}); }
void pop_operator() { pop_range(operator_domain()); }

void set_operator_switch(void (*turn)(bool on)) { operator_switch = turn; }

void show_operators(bool on) {
  if (operator_switch != nullptr) {
    operator_switch.load()(on);
  }
}

}  // namespace warpglass
