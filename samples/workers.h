// Threads that run one job for each call of `notify`. The destructor waits for all jobs.
#pragma once
#include <thread>
#include <vector>
#include "common.h"

class Workers {
  enum { STOP, JOB };
  Channel jobs;
  std::vector<std::thread> threads;

 public:
  Workers(int count, void (*job)(void *)) {
    for (int t = 0; t < count; t++)
      threads.emplace_back([this, job] {
        while (jobs.take() != STOP) job(nullptr);
      });
  }
  ~Workers() {
    for (size_t t = 0; t < threads.size(); t++) jobs.put(STOP);
    for (std::thread &thread : threads) thread.join();
  }
  static void CUDART_CB notify(void *workers) { static_cast<Workers *>(workers)->jobs.put(JOB); }
};
