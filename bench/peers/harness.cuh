// What the CUDA peers share: memory, checks, and the method and protocol of bench/harness.
#pragma once

#include "hash.cuh"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

inline void expect(bool right) {
  if (!right) {
    throw std::runtime_error("wrong result");
  }
}

// Device memory, poisoned so that an element which nothing wrote cannot pass a check.
template <typename T> struct Array {
  T *data = nullptr;

  explicit Array(size_t count) {
    check(cudaMalloc(&data, count * sizeof(T)));
    check(cudaMemset(data, 77, count * sizeof(T)));
  }
  Array(const Array &) = delete;
  ~Array() {
    cudaFree(data);
  }

  T first() const {
    T value;
    check(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }
};

template <typename Body> __global__ void each_position(unsigned count, Body body) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    body(i);
  }
}

template <typename Body> void launch(unsigned count, Body body, cudaStream_t stream = nullptr) {
  each_position<<<(count + 255) / 256, 256, 0, stream>>>(count, body);
}

template <typename T, typename Value> void generate(T *data, unsigned count, Value value) {
  launch(count, [=] __device__(unsigned i) { data[i] = value(i); });
}

// The wrapping sum of a term over all positions, in many slots so that atomics do not queue.
template <typename Term> unsigned checksum(unsigned count, Term term) {
  constexpr unsigned SLOTS = 4096;
  Array<unsigned> slots(SLOTS);
  unsigned *sums = slots.data;
  check(cudaMemset(sums, 0, SLOTS * sizeof *sums));
  launch(count, [=] __device__(unsigned i) { atomicAdd(sums + i % SLOTS, unsigned(term(i))); });
  check(cudaGetLastError());
  std::vector<unsigned> host(SLOTS);
  check(cudaMemcpy(host.data(), sums, SLOTS * sizeof *sums, cudaMemcpyDeviceToHost));
  return std::accumulate(host.begin(), host.end(), 0u);
}

template <typename Condition> void expect_all(unsigned count, Condition condition) {
  expect(checksum(count, condition) == count);
}

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Job {
  size_t repetitions;
  double warm_seconds, timed_seconds;
  unsigned calls, count;

  // The median seconds of one call.
  template <typename Call> double time(Call call) const {
    auto sample = [&] {
      double start = now();
      for (unsigned index = 0; index < calls; index++) {
        call(index);
      }
      check(cudaDeviceSynchronize());
      return (now() - start) / calls;
    };
    check(cudaDeviceSynchronize());
    double end = now() + warm_seconds;
    do {
      sample();
    } while (now() < end);
    std::vector<double> samples;
    for (end = now() + timed_seconds; samples.size() < repetitions || now() < end;) {
      samples.push_back(sample());
    }
    check(cudaGetLastError());
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
  }
};

using Works = std::map<std::string, double (*)(const Job &)>;

inline int serve(int argc, char **argv, const char *version, const Works &works) {
  cudaDeviceProp device;
  cudaError_t status = cudaGetDeviceProperties(&device, 0);
  if (status != cudaSuccess) {
    std::printf("absent %s\n", cudaGetErrorString(status));
    return 0;
  }
  std::printf("version %s on %s\n", version, device.name);
  for (int index = 4; index < argc; index++) {
    try {
      Job job{std::stoul(argv[1]), std::stod(argv[2]), std::stod(argv[3])};
      char work[64];
      if (std::sscanf(argv[index], "%63[^:]:%u:%u", work, &job.calls, &job.count) != 3) {
        throw std::runtime_error("a job is work:calls:count");
      }
      std::printf("seconds %s %.9g\n", argv[index], works.at(work)(job));
    } catch (const std::exception &error) {
      std::printf("failed %s %s\n", argv[index], error.what());
    }
    std::fflush(stdout);
  }
  return 0;
}
