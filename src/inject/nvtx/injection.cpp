// Our side of NVTX. Each library that uses NVTX has its own table of functions, and hands it to
// InitializeInjectionNvtx2 on its first call. This needs neither CUDA nor CUPTI.

#include <dlfcn.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <bit>
#include <codecvt>
#include <locale>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/ranges.hpp"

namespace warpglass {
namespace {

using Attributes = const nvtxEventAttributes_t*;
// A domain's handle and a registered string's both point to an interned text.
using Domain = const Text*;

std::string_view text_of(const char* text) { return text ? text : ""; }

// Valid until the calling expression ends.
class Utf8 {
 public:
  Utf8() = default;
  explicit Utf8(const wchar_t* wide) {
    const OwnSystemCalls allowed;
    if (!allowed) {
      return;
    }
    const KeepErrno keep;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    // The one conversion in the standard library that ignores the program's locale.
    using Converter = std::wstring_convert<std::codecvt_utf8<wchar_t>>;
    guarded([&] { text_ = Converter("\uFFFD").to_bytes(wide ? wide : L""); });
#pragma GCC diagnostic pop
  }
  operator std::string_view() const { return text_; }

 private:
  std::string text_;
};

Utf8 text_of(const wchar_t* text) { return Utf8(text); }

RangeRecord record_of(Attributes attributes) {
  RangeRecord record{.category = attributes->category,
                     .color = attributes->color,
                     .has_color = attributes->colorType == NVTX_COLOR_ARGB};
  const auto set = [&](RangeRecord::Payload type, auto value) {
    record.payload_type = type;
    record.payload = std::bit_cast<uint64_t>(value);
  };
  const auto& payload = attributes->payload;
  switch (attributes->payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      set(RangeRecord::kUnsigned, payload.ullValue);
      break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
      set(RangeRecord::kUnsigned, uint64_t{payload.uiValue});
      break;
    case NVTX_PAYLOAD_TYPE_INT64:
      set(RangeRecord::kSigned, payload.llValue);
      break;
    case NVTX_PAYLOAD_TYPE_INT32:
      set(RangeRecord::kSigned, int64_t{payload.iValue});
      break;
    case NVTX_PAYLOAD_TYPE_DOUBLE:
      set(RangeRecord::kReal, payload.dValue);
      break;
    case NVTX_PAYLOAD_TYPE_FLOAT:
      set(RangeRecord::kReal, double{payload.fValue});
      break;
    case NVTX_PAYLOAD_TYPE_EXT:
      record.payload_type = RangeRecord::kUnread;
      break;
    default:
      break;
  }
  return record;
}

// NVTX has four spellings of each of `mark`, `start_range` and `push_range`.
template <auto Event, class Result>
struct Spellings {
  static Result in_domain(Domain domain, Attributes attributes) {
    if (attributes == nullptr) {
      return Event(domain, "", {});
    }
    const nvtxMessageValue_t& message = attributes->message;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE) {
      return Event(domain, text_of(message.unicode), record_of(attributes));
    }
    std::string_view name;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) {
      name = text_of(message.ascii);
    } else if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED && message.registered) {
      name = reinterpret_cast<const Text*>(message.registered)->text;
    }
    return Event(domain, name, record_of(attributes));
  }

  static Result with_attributes(Attributes attributes) { return in_domain(nullptr, attributes); }

  template <class Char>
  static Result with_name(const Char* name) {
    return Event(nullptr, text_of(name), {});
  }
};

using Mark = Spellings<mark, void>;
using Start = Spellings<start_range, nvtxRangeId_t>;
using Push = Spellings<push_range, int>;

template <class Char>
const Text* create(const Char* name) {
  const Text* text = nullptr;
  guarded([&] { text = &intern(text_of(name)); });
  return text;
}

template <class Char>
const Text* register_string(Domain /*domain*/, const Char* text) {
  return create(text);
}

template <class Char>
void name_domain_category(Domain domain, uint32_t category, const Char* name) {
  define(
      NameRecord{.kind = NameRecord::kCategory, .id = category, .owner = domain ? domain->id : 0},
      text_of(name));
}

template <class Char>
void name_category(uint32_t category, const Char* name) {
  name_domain_category(nullptr, category, name);
}

template <class Char>
void name_thread(uint32_t tid, const Char* name) {
  const OwnSystemCalls allowed;
  if (!allowed) {
    return;
  }
  // Many programs pass pthread_self(), cut to 32 bits, where NVTX asks for the system's id.
  const bool is_own_handle = tid == static_cast<uint32_t>(pthread_self());
  const uint32_t id = is_own_handle ? syscall(SYS_gettid) : tid;
  define(NameRecord{.kind = NameRecord::kThread, .id = id}, text_of(name));
}

template <class Char>
void name_stream(void* stream, const Char* name) {
  if (const OwnSystemCalls allowed; allowed) {
    name_cuda_stream(stream, text_of(name));
  }
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) {
      slots_ = nullptr;
    }
  }

  // `size_` is the highest id that this NVTX version knows.
  template <class Function>
  void set(unsigned id, Function* function) {
    if (slots_ != nullptr && id <= size_ && slots_[id] != nullptr) {
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

void fill_core(FunctionTable table) {
  table.set(NVTX_CBID_CORE_MarkEx, Mark::with_attributes);
  table.set(NVTX_CBID_CORE_MarkA, Mark::with_name<char>);
  table.set(NVTX_CBID_CORE_MarkW, Mark::with_name<wchar_t>);
  table.set(NVTX_CBID_CORE_RangeStartEx, Start::with_attributes);
  table.set(NVTX_CBID_CORE_RangeStartA, Start::with_name<char>);
  table.set(NVTX_CBID_CORE_RangeStartW, Start::with_name<wchar_t>);
  table.set(NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end_range(id); });
  table.set(NVTX_CBID_CORE_RangePushEx, Push::with_attributes);
  table.set(NVTX_CBID_CORE_RangePushA, Push::with_name<char>);
  table.set(NVTX_CBID_CORE_RangePushW, Push::with_name<wchar_t>);
  table.set(NVTX_CBID_CORE_RangePop, +[] { return pop_range(nullptr); });
  table.set(NVTX_CBID_CORE_NameCategoryA, name_category<char>);
  table.set(NVTX_CBID_CORE_NameCategoryW, name_category<wchar_t>);
  table.set(NVTX_CBID_CORE_NameOsThreadA, name_thread<char>);
  table.set(NVTX_CBID_CORE_NameOsThreadW, name_thread<wchar_t>);
}

void fill_domains(FunctionTable table) {
  table.set(NVTX_CBID_CORE2_DomainMarkEx, Mark::in_domain);
  table.set(NVTX_CBID_CORE2_DomainRangeStartEx, Start::in_domain);
  table.set(NVTX_CBID_CORE2_DomainRangeEnd, +[](Domain, nvtxRangeId_t id) { end_range(id); });
  table.set(NVTX_CBID_CORE2_DomainRangePushEx, Push::in_domain);
  table.set(NVTX_CBID_CORE2_DomainRangePop, pop_range);
  table.set(NVTX_CBID_CORE2_DomainNameCategoryA, name_domain_category<char>);
  table.set(NVTX_CBID_CORE2_DomainNameCategoryW, name_domain_category<wchar_t>);
  table.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  table.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  table.set(NVTX_CBID_CORE2_DomainCreateA, create<char>);
  table.set(NVTX_CBID_CORE2_DomainCreateW, create<wchar_t>);
}

// NVTX opens this library on whichever thread uses it first. The first dlopen of a library takes
// 2 KB more stack than a later one, which that thread may not have.
[[gnu::constructor]] void open_own_library() {
  const KeepErrno keep;
  const InsideCollector inside;
  if (Dl_info own{}; find_recorder() && dladdr(&control, &own) != 0) {
    dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
}

}  // namespace

WARPGLASS_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
  const KeepErrno keep;
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || !find_recorder()) {
    return 0;
  }
  prepare_ranges();
  fill_core({*callbacks, NVTX_CB_MODULE_CORE});
  fill_domains({*callbacks, NVTX_CB_MODULE_CORE2});
  FunctionTable driver(*callbacks, NVTX_CB_MODULE_CUDA);
  driver.set(NVTX_CBID_CUDA_NameCuStreamA, name_stream<char>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamW, name_stream<wchar_t>);
  FunctionTable runtime(*callbacks, NVTX_CB_MODULE_CUDART);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamA, name_stream<char>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamW, name_stream<wchar_t>);
  return 1;
}

}  // namespace warpglass
