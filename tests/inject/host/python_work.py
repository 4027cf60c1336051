"""Python code to profile, for any version. Tests find the lines that end in a comment."""

import gc
import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while sum(range(20000)) and time.thread_time() < end:  # hot line
        pass


class Modèle:
    def forward(self):
        yield from [
            None,
            time.sleep(0.05),  # sleeping line
        ]


def in_thread():
    spin(0.15)


def in_child():
    spin(0.15)


def collect():
    junk = [[index] for index in range(200_000)]
    for _ in range(10):
        gc.collect()
    return junk


def main():
    list(Modèle().forward())  # calling line
    for index in range(3):
        # Each code object is freed, and the next is likely to get its address.
        exec(compile("\n" * index + "time.sleep(0.002)", f"made{index}.py", "exec"))
    if sys.argv[1:] == ["busy"]:
        if os.fork() == 0:
            in_child()
            os._exit(0)
        os.wait()
        thread = threading.Thread(target=in_thread)
        thread.start()
        spin(0.15)
        thread.join()
        collect()
    print("done")


main()
