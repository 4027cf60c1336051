// Acts as the program on a tape did, thread by thread and at its pace.
// usage: play TAPE [CALL]     Inside the first CALL, it prints "stopped" and waits for ever.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "tape.hpp"

namespace {

void play_thread(const std::vector<const TapeLine*>& lines, const std::string& stop_in) {
  for (size_t i = 0; i < lines.size(); ++i) {
    const TapeLine& line = *lines[i];
    const int64_t pause_ns = i > 0 ? line.ns - lines[i - 1]->ns : 0;
    if (pause_ns > 100'000) {
      usleep(pause_ns / 1000);
    }
    if (line.kind == "push") {
      nvtxRangePushA(line.name.c_str());
    } else if (line.kind == "pop") {
      nvtxRangePop();
    } else {
      play_callback(line);
    }
    if (!stop_in.empty() && line.kind == "call" && line.name.starts_with(stop_in)) {
      std::puts("stopped");
      std::fflush(stdout);
      pause();
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<TapeLine> tape = read_tape(argv[1]);
  insert_tape(tape);
  cuInit(0);
  // Threads take turns in the tape's order, so that a loaded machine cannot change it.
  std::vector<const TapeLine*> turn;
  int main_tid = 0;
  const auto take_turn = [&] {
    const auto play = [&] { play_thread(turn, argc > 2 ? argv[2] : ""); };
    turn.front()->tid == main_tid ? play() : std::thread(play).join();
    turn.clear();
  };
  for (const TapeLine& line : tape) {
    if (line.kind != "record" && line.kind != "stream") {
      if (!turn.empty() && turn.front()->tid != line.tid) {
        take_turn();
      }
      main_tid = main_tid != 0 ? main_tid : line.tid;
      turn.push_back(&line);
    }
  }
  take_turn();
}
