// A program that only uses NVTX, in as many ways as the tests need. usage: annotated MODE [COUNT]

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <latch>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

int count = 1;

void range(const char* name, int microseconds = 0) {
  nvtxRangePushA(name);
  if (microseconds > 0) {
    usleep(microseconds);
  }
  nvtxRangePop();
}

void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

nvtxEventAttributes_t event(const char* name) {
  return {.version = NVTX_VERSION,
          .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
          .messageType = NVTX_MESSAGE_TYPE_ASCII,
          .message = {.ascii = name}};
}

void features() {
  nvtxNameOsThreadA(syscall(SYS_gettid), "first");
  nvtxDomainHandle_t domain = nvtxDomainCreateW(L"bibliothèque");
  nvtxDomainNameCategoryA(domain, 7, "io");
  const int outer_depth = nvtxRangePushA("outer");
  auto registered = event(nullptr);
  registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  registered.category = 7;
  registered.colorType = NVTX_COLOR_ARGB;
  registered.color = 0xFF00FF00;
  registered.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  registered.payload.ullValue = UINT64_MAX;
  const int domain_depth = nvtxDomainRangePushEx(domain, &registered);
  const int inner_depth = nvtxRangePushW(L"wide 字");
  // Each domain has its own stack, so this ends "registered" beneath "wide".
  nvtxDomainRangePop(domain);
  usleep(20'000);
  nvtxRangePop();
  nvtxRangePop();
  std::printf("%d %d %d %d\n", outer_depth, domain_depth, inner_depth, nvtxRangePop());

  auto mark = event("loss");
  mark.category = 3;
  mark.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
  mark.payload.dValue = 0.25;
  nvtxMarkEx(&mark);
  const nvtxRangeId_t handed_over = nvtxRangeStartA("handed over");
  std::thread([&] {
    pthread_setname_np(pthread_self(), "second");
    nvtxRangeEnd(handed_over);
  }).join();
  range("not \xff text");
  range(nullptr);
  range(std::string(100'000, 'x').c_str());
}

void threads() {
#ifdef __SANITIZE_THREAD__
  // NVTX's own start-up races, and to look that up the sanitizer makes OS calls, which are traced.
  nvtxInitialize(nullptr);
#endif
  std::vector<std::thread> pool(64);
  for (std::thread& thread : pool) {
    thread = std::thread([] {
      for (int i = 0; i < count; ++i) {
        range("work");
      }
    });
  }
  for (std::thread& thread : pool) {
    thread.join();
  }
  say("done");
}

// From a threaded program, by fork() and by the raw system call, which runs no fork handlers.
void forks() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("inherited");
  std::atomic<bool> is_done = false;
  std::thread busy([&] {
    while (!is_done) {
      range("busy", 50);
    }
  });
  nvtxRangePushA("parent");
  int ended_well = 0;
  for (int i = 0; i < count; ++i) {
    if ((i % 2 == 0 ? fork() : syscall(SYS_fork)) == 0) {
      const auto attributes = event("child");
      nvtxDomainRangePushEx(domain, &attributes);
      nvtxDomainRangePop(domain);
      _exit(0);
    }
    int status = -1;
    wait(&status);
    ended_well += status == 0 ? 1 : 0;
  }
  nvtxRangePop();
  is_done = true;
  busy.join();
  std::printf("%d\n", ended_well);
}

// All are alive at once.
void crowd() {
  std::latch all_done(count);
  std::vector<std::jthread> pool(count);
  for (std::jthread& thread : pool) {
    thread = std::jthread([&] {
      range("work");
      all_done.arrive_and_wait();
    });
  }
}

void steps() {
  nvtxRangePushA("run");
  for (int i = 0; i < count; ++i) {
    range("between");
    nvtxRangePushA("step");
    range(("inside " + std::to_string(i)).c_str(), 1000);
    nvtxRangePop();
  }
  nvtxRangePop();
}

void ticks_until_input_ends() {
  say("ready");
  std::atomic<bool> is_done = false;
  std::thread ticking([&] {
    while (!is_done) {
      range("tick", 2000);
    }
  });
  while (std::getchar() != EOF) {
  }
  is_done = true;
  ticking.join();
  say("done");
}

// Leaves "unfinished" open, then does what its input says.
void dies() {
  for (int i = 0; i < count; ++i) {
    range("finished");
  }
  nvtxRangePushA("unfinished");
  say("ready");
  const int how = std::getchar();
  if (how == 'c') {
    std::abort();
  }
  if (how == 'Q') {
    std::quick_exit(0);
  }
  _exit(how == 'q' ? 0 : 5);
}

void burst_on_input() {
  say("ready");
  std::getchar();
  for (int i = 0; i < count; ++i) {
    range("burst");
  }
  say("done");
  std::getchar();
  range("after");
}

// Texts that no range uses take room in the journal, and none in the report.
void fills_journal() {
  for (int i = 0; i < count; ++i) {
    range("kept");
  }
  say("ready");
  std::getchar();
  std::minstd_rand random(count);
  std::string text(20'000, ' ');
  for (int i = 0; i < 400; ++i) {
    std::ranges::generate(text, [&] { return static_cast<char>(1 + random() % 255); });
    nvtxDomainRegisterStringA(nullptr, text.c_str());
  }
  std::getchar();
  say("done");
}

// Two domains whose ranges always overlap. The last two are open as the window opens.
void leapfrogs() {
  const nvtxDomainHandle_t domains[] = {nvtxDomainCreateA("left"), nvtxDomainCreateA("right")};
  for (int i = 0; i < count; ++i) {
    const std::string name = "stage " + std::to_string(i);
    const auto attributes = event(name.c_str());
    nvtxDomainRangePop(domains[i % 2]);
    nvtxDomainRangePushEx(domains[i % 2], &attributes);
  }
  range("step");
}

// Uses a domain that it made long before, and is gone at once.
void ends_after_step() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("early");
  say("ready");
  std::getchar();
  const auto attributes = event("step");
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxDomainRangePop(domain);
  execlp("sh", "sh", "-c", "echo done", nullptr);
}

// Does nothing inside its ranges until its input ends. A forked child does the same.
void idles() {
  nvtxRangeEnd(nvtxRangeStartA("over"));
  range("over");
  int inside[2];
  char byte = 0;
  if (pipe(inside) != 0) {
    std::abort();
  }
  if (fork() == 0) {
    nvtxRangePushA("child");
    close(inside[1]);
    say(read(inside[0], &byte, 1) == 0 ? "ready" : "failed");
    std::getchar();
    _exit(0);
  }
  nvtxRangeStartA("started");
  nvtxRangePushA("outer");
  nvtxRangePushA("inner");
  close(inside[1]);
  wait(nullptr);
}

// Begins `count` ranges and another long before the window, and ends that one inside it.
void starts_early() {
  const nvtxRangeId_t handed_over = nvtxRangeStartA("handed over");
  for (int i = 0; i < 10'000; ++i) {
    nvtxRangeEnd(nvtxRangeStartA("over"));
  }
  for (int i = 0; i < count; ++i) {
    nvtxRangeStartA("epoch");
  }
  nvtxRangePushA("step");
  std::thread(nvtxRangeEnd, handed_over).join();
  if (count > 1) {
    say("ready");
    std::getchar();
  }
  nvtxRangePop();
}

void extended_payloads() {
  const nvtxPayloadData_t data{};
  auto attributes = event("described");
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.payload.ullValue = reinterpret_cast<uint64_t>(&data);
  nvtxRangePushEx(&attributes);
  nvtxRangePushPayload(nullptr, &data, 1);
  nvtxRangePop();
  nvtxMarkPayload(nullptr, &data, 1);
  range("inner");
  nvtxRangePopPayload(nullptr, &data, 1);
}

void counts_signals() {
  static volatile std::sig_atomic_t seen = 0;
  std::signal(SIGUSR1, [](int) { seen = seen + 1; });
  say("ready");
  while (seen == 0) {
    usleep(1000);
  }
  usleep(400'000);
  std::printf("%d\n", seen);
}

void keeps_errno() {
  for (int i = 0; i < 100'000; ++i) {
    errno = EDOM;
    range("errno");
    if (errno != EDOM) {
      std::abort();
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> modes = {{"features", features},
                                                   {"threads", threads},
                                                   {"forks", forks},
                                                   {"crowd", crowd},
                                                   {"steps", steps},
                                                   {"dies", dies},
                                                   {"ticks", ticks_until_input_ends},
                                                   {"burst", burst_on_input},
                                                   {"fills", fills_journal},
                                                   {"signals", counts_signals},
                                                   {"leapfrogs", leapfrogs},
                                                   {"ends", ends_after_step},
                                                   {"idles", idles},
                                                   {"early", starts_early},
                                                   {"payloads", extended_payloads},
                                                   {"errno", keeps_errno}};
  count = argc > 2 ? std::stoi(argv[2]) : 1;
  modes.at(argv[1])();
}
