int nvtxRangePushA(const char* name);
int nvtxRangePop(void);

int main(void) {
  nvtxRangePushA("old");
  return nvtxRangePop();
}
