// Stands in for the part of libtorch_cpu that calls observers, with its names and types.
#include <array>
#include <memory>

#pragma GCC visibility push(default)
namespace at {

struct ObserverContext {
  virtual ~ObserverContext() = default;
};

struct RecordFunction {
  const char* name() const;
  const char* text;
};

const char* RecordFunction::name() const { return text; }

struct RecordFunctionCallback {
  std::unique_ptr<ObserverContext> (*start)(const RecordFunction&);
  void (*end)(const RecordFunction&, ObserverContext*);
  double sampling_probability;
  std::array<bool, 10> scopes;
  std::array<bool, 3> needs;
};

static RecordFunctionCallback observer;

uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  observer = callback;
  return 1;
}

}  // namespace at

extern "C" void PyInit__C() {}

extern "C" void run_operator(const char* name, const char* inner) {
  const at::RecordFunction call{name};
  const auto context = at::observer.scopes[0] ? at::observer.start(call) : nullptr;
  if (inner != nullptr) {
    run_operator(inner, nullptr);
  }
  if (at::observer.scopes[0]) {
    at::observer.end(call, context.get());
  }
}
