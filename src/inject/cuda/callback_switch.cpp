#include "inject/cuda/callback_switch.hpp"

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/cupti_library.hpp"

namespace warpglass {

void CallbackSwitch::set(bool on, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const KeepErrno keep;
  const InsideCollector inside;
  is_on_ = on;
  cupti.EnableCallback(on ? 1 : 0, cupti.subscriber, domain, id);
}

void CallbackSwitch::turn_on(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  is_wanted_ = true;
  set(true, domain, id);
}

void CallbackSwitch::turn_off(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  set(false, domain, id);
  if (is_wanted_ || threads_inside_ != 0) {
    set(true, domain, id);
  }
}

}  // namespace warpglass
