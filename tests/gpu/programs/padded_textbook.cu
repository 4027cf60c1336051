// The textbook beside a kernel that may wait, so that all its passes come from padded ranges.
#define main textbook
#include "../../../examples/textbook.cu"
#undef main

__global__ void poll(volatile int* flag) {
  while (flag != nullptr && *flag == 0) {
  }
}

int main(int argc, char** argv) {
  poll<<<1, 1>>>(nullptr);
  return textbook(argc, argv);
}
