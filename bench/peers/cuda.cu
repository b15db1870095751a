// Launches and transfers in CUDA C, for the core and runtime suites.
#include "harness.cuh"

#include <memory>

constexpr unsigned SMALL = 256;

// Four elements a thread, as a tuned CUDA kernel has it: scalar loads reach less bandwidth.
double saxpy(const Job &job) {
  Array<float> xs(job.count), ys(job.count);
  float *x = xs.data, *y = ys.data, a = 2;
  generate(x, job.count, [] __device__(unsigned i) { return real_at(i, 1); });
  generate(y, job.count, [] __device__(unsigned i) { return real_at(i, 2); });
  auto body = [=] __device__(unsigned i) {
    float4 u = reinterpret_cast<float4 *>(x)[i], v = reinterpret_cast<float4 *>(y)[i];
    reinterpret_cast<float4 *>(y)[i] = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};
  };
  launch(job.count / 4, body);
  expect_all(job.count, [=] __device__(unsigned i) {
    return fabsf(y[i] - (2 * real_at(i, 1) + real_at(i, 2))) < 1e-5f;
  });
  return job.time([&](unsigned) { launch(job.count / 4, body); });
}

// A small buffer that counts the launches which it has seen.
struct Counter {
  Array<unsigned> array{SMALL};

  Counter() {
    check(cudaMemset(array.data, 0, SMALL * sizeof(unsigned)));
  }

  void increment(cudaStream_t stream = nullptr) {
    unsigned *x = array.data;
    launch(
        SMALL, [=] __device__(unsigned i) { x[i] += 1; }, stream);
  }

  void expect_launches(unsigned launches) {
    unsigned *x = array.data;
    expect_all(SMALL, [=] __device__(unsigned i) { return x[i] == launches; });
  }
};

// The launches take turns over `count` buffers: with one, each needs the last.
double launches(const Job &job) {
  std::vector<Counter> counters(job.count);
  auto call = [&](unsigned index) { counters[index % job.count].increment(); };
  for (unsigned index = 0; index < job.calls; index++) {
    call(index);
  }
  counters.back().expect_launches(job.calls / job.count);
  return job.time(call);
}

double launch_and_wait(const Job &job) {
  Counter counter;
  auto call = [&](unsigned) {
    counter.increment();
    check(cudaDeviceSynchronize());
  };
  call(0);
  counter.expect_launches(1);
  return job.time(call);
}

double graph_dependent(const Job &job) {
  Counter counter;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (unsigned index = 0; index < job.count; index++) {
    counter.increment(stream);
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  auto call = [&](unsigned) { check(cudaGraphLaunch(executable, stream)); };
  call(0);
  counter.expect_launches(job.count);
  double seconds = job.time(call) / job.count;
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  return seconds;
}

// The data goes down and up again, which checks both directions before one of them is timed.
double transfer(const Job &job, void *host, bool upward) {
  size_t bytes = job.count * sizeof(unsigned);
  Array<unsigned> source(job.count), target(job.count);
  unsigned *arrived = target.data;
  generate(source.data, job.count, [] __device__(unsigned i) { return hash_at(i, 1); });
  auto down = [&](unsigned) { check(cudaMemcpy(host, source.data, bytes, cudaMemcpyDefault)); };
  auto up = [&](unsigned) { check(cudaMemcpy(arrived, host, bytes, cudaMemcpyDefault)); };
  down(0);
  up(0);
  expect_all(job.count, [=] __device__(unsigned i) { return arrived[i] == hash_at(i, 1); });
  return upward ? job.time(up) : job.time(down);
}

template <bool UPWARD> double ordinary(const Job &job) {
  std::vector<unsigned> host(job.count);
  return transfer(job, host.data(), UPWARD);
}

template <bool UPWARD> double pinned(const Job &job) {
  void *host;
  check(cudaMallocHost(&host, job.count * sizeof(unsigned)));
  std::unique_ptr<void, decltype(&cudaFreeHost)> owner(host, cudaFreeHost);
  return transfer(job, host, UPWARD);
}

int main(int argc, char **argv) {
  char version[32];
  std::snprintf(version, sizeof version, "CUDA %d.%d", CUDART_VERSION / 1000,
                CUDART_VERSION % 1000 / 10);
  return serve(argc, argv, version,
               {{"saxpy", saxpy},
                {"launches", launches},
                {"launch-and-wait", launch_and_wait},
                {"graph-dependent", graph_dependent},
                {"upload-ordinary", ordinary<true>},
                {"download-ordinary", ordinary<false>},
                {"upload-pinned", pinned<true>},
                {"download-pinned", pinned<false>}});
}
