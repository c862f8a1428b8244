// Never touches CUDA: counts primes in four threads, collects a blocked signal with sigtimedwait,
// checks that the driver is not loaded and exits with 5. Build with -x c++ -cudart=none.
#include <dlfcn.h>
#include <unistd.h>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>
#include <vector>
static std::atomic<int> primes;
static void count(int first) {
  for (int n = first; n < 1000000; n += 4) {
    bool prime = true;
    for (int k = 2; prime && k * k <= n; k++) prime = n % k != 0;
    if (prime) primes++;
  }
}
int main() {
  sigset_t usr1;
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &usr1, nullptr);
  std::vector<std::thread> threads;
  for (int i = 2; i < 6; i++) threads.emplace_back(count, i);
  kill(getpid(), SIGUSR1);  // fatal if any thread in the process has it unblocked
  for (auto &t : threads) t.join();
  const timespec limit = {1, 0};
  printf("%d primes below a million\n", primes.load());
  printf("signal collected: %d\n", sigtimedwait(&usr1, nullptr, &limit) == SIGUSR1);
  printf("driver loaded: %d\n", dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr);
  return 5;
}
