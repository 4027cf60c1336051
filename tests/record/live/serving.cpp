// A server that uses only NVTX. It does what each line says, answers "done", and ends with its
// input. With the argument `busy`, a second thread runs short steps all the while.

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

namespace {

std::atomic<bool> is_ending;
std::mutex never_unlocked;

void step(const std::string& name, int microseconds) {
  nvtxRangePushA(name.c_str());
  usleep(microseconds);
  nvtxRangePop();
}

void keep_busy() {
  while (!is_ending) {
    nvtxRangePushA("batch");
    for (int item = 0; item < 100; ++item) {
      nvtxRangePushA("item");
      nvtxRangePop();
    }
    usleep(1000);
    nvtxRangePop();
  }
}

void hang() {
  pthread_setname_np(pthread_self(), "stuck");
  nvtxRangePushA("all-reduce");
  never_unlocked.lock();
}

void run_worker(bool crashes) {
  if (fork() == 0) {
    nvtxRangePushA("worker");
    if (crashes) {
      raise(SIGKILL);
    }
    nvtxRangePop();
    _exit(0);
  }
  wait(nullptr);
}

void obey(const std::string& verb, const std::string& name, int milliseconds) {
  static nvtxRangeId_t started = 0;
  if (verb == "range") {
    step(name, milliseconds * 1000);
  } else if (verb == "push") {
    nvtxRangePushA(name.c_str());
  } else if (verb == "start") {
    started = nvtxRangeStartA(name.c_str());
  } else if (verb == "end") {
    nvtxRangeEnd(started);
  } else if (verb == "hang") {
    never_unlocked.lock();
    std::thread(hang).detach();
  } else if (verb == "worker") {
    run_worker(name == "crashes");
  } else if (verb == "crash") {
    raise(SIGKILL);
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  std::thread busy(argc > 1 ? keep_busy : +[] {});
  std::puts("ready");
  char line[256];
  while (std::fflush(stdout) == 0 && std::fgets(line, sizeof line, stdin) != nullptr) {
    char verb[64] = "";
    char name[64] = "";
    char milliseconds[64] = "0";
    std::sscanf(line, "%63s %63s %63s", verb, name, milliseconds);
    obey(verb, name, std::stoi(milliseconds));
    std::puts("done");
  }
  is_ending = true;
  busy.join();
}
