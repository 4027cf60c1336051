#include <stdio.h>

int main(void) {
  int squares[100];
  for (int round = 0; round < 3; ++round) {
#pragma acc parallel loop copyout(squares)
    for (int i = 0; i < 100; ++i) {
      squares[i] = i * i;
    }
  }
  printf("%d\n", squares[99]);
  return 0;
}
