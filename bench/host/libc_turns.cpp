// The CPU time of common calls to libc and of plain computing, a turn at a time, as bench/paired.py
// drives it.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <vector>

namespace {

double cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec);
}

double each_ns(int count, const auto& action) {
  const double start = cpu_ns();
  for (int i = 0; i < count; ++i) {
    action();
  }
  return (cpu_ns() - start) / count;
}

// Gives calls a stack as deep as a real program's.
[[gnu::noipa]] void take_turn(int depth) {
  if (depth > 0) {
    take_turn(depth - 1);
    asm volatile("");
    return;
  }
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static const int zeros = open("/dev/zero", O_RDONLY);
  static std::vector<char> buffer(1 << 17);
  const double lock = each_ns(500'000, [] {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  });
  const double allocate = each_ns(500'000, [] {
    void* volatile block = std::malloc(100);
    std::free(block);
  });
  const double short_read = each_ns(20'000, [] { return read(zeros, buffer.data(), 1); });
  const double long_read = each_ns(2'000, [] { return read(zeros, buffer.data(), buffer.size()); });
  const double compute = each_ns(20'000, [] {
    volatile double sum = 0;
    for (int i = 0; i < 1000; ++i) {
      sum = sum + i;
    }
  });
  std::printf(R"({"lock": %f, "malloc": %f, "short": %f, "long": %f, "compute": %f})"
              "\n",
              lock, allocate, short_read, long_read, compute);
}

}  // namespace

int main() {
  // Until a process has had a second thread, glibc's locks use no atomic instructions.
  std::thread([] {}).join();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::puts("ready");
  while (std::getchar() != EOF) {
    take_turn(30);
  }
}
