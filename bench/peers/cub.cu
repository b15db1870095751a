// CUB's device-wide primitives, for the primitives suite. Counts are 32-bit, CUB's fastest form.
#include "harness.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>

struct Uniform {
  __device__ unsigned operator()(unsigned i) const {
    return hash_at(i, 1);
  }
};

struct Few {
  __device__ unsigned operator()(unsigned i) const {
    return hash_at(hash_at(i, 1) >> 28, 2);
  }
};

struct Real {
  __device__ float operator()(unsigned i) const {
    return real_at(i, 1);
  }
};

struct Wide {
  __device__ uint64_t operator()(unsigned i) const {
    return uint64_t(hash_at(i, 1)) << 32 | hash_at(i, 2);
  }
};

struct LowerHalf {
  __device__ bool operator()(unsigned value) const {
    return value < 0x80000000u;
  }
};

__device__ unsigned digest(unsigned key) {
  return hash_at(key, 3);
}

__device__ unsigned digest(float key) {
  return digest(__float_as_uint(key));
}

__device__ unsigned digest(uint64_t key) {
  return hash_at(unsigned(key), unsigned(key >> 32));
}

// Temporary storage is sized and allocated once, outside the timing.
template <typename Primitive, typename Verify>
double measure(const Job &job, Primitive primitive, Verify verify) {
  size_t bytes = 0;
  check(primitive(nullptr, bytes));
  Array<char> storage(bytes + 1);
  auto call = [&](unsigned) { check(primitive(storage.data, bytes)); };
  call(0);
  verify();
  return job.time(call);
}

template <typename Key> void expect_sorted(const Key *x, const Key *sorted, unsigned count) {
  expect_all(count, [=] __device__(unsigned i) { return i == 0 || sorted[i - 1] <= sorted[i]; });
  expect(checksum(count, [=] __device__(unsigned i) { return digest(x[i]) - digest(sorted[i]); }) ==
         0);
}

template <typename Key, typename Distribution> double sort_keys(const Job &job) {
  Array<Key> x(job.count), sorted(job.count);
  generate(x.data, job.count, Distribution{});
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, x.data, sorted.data, int(job.count));
  };
  return measure(job, primitive, [&] { expect_sorted(x.data, sorted.data, job.count); });
}

double sort_pairs(const Job &job) {
  Array<unsigned> x(job.count), values(job.count), keys_out(job.count), values_out(job.count);
  unsigned *sorted = keys_out.data, *moved = values_out.data;
  generate(x.data, job.count, Uniform{});
  generate(values.data, job.count, [] __device__(unsigned i) { return hash_at(i, 2); });
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, x.data, sorted, values.data, moved,
                                           int(job.count));
  };
  auto paired = [=] __device__(unsigned i) {
    return position_of(sorted[i], 1) == position_of(moved[i], 2);
  };
  return measure(job, primitive, [&] {
    expect_sorted(x.data, sorted, job.count);
    expect_all(job.count, paired);
  });
}

double scan(const Job &job) {
  Array<unsigned> x(job.count), out(job.count);
  unsigned *sums = out.data;
  generate(x.data, job.count, Uniform{});
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, x.data, sums, int(job.count));
  };
  auto summed = [=] __device__(unsigned i) {
    return sums[i] == (i == 0 ? 0 : sums[i - 1] + hash_at(i - 1, 1));
  };
  return measure(job, primitive, [&] { expect_all(job.count, summed); });
}

double filter(const Job &job) {
  unsigned count = job.count;
  Array<unsigned> x(count), out(count), length(1);
  unsigned *kept = out.data;
  generate(x.data, count, Uniform{});
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceSelect::If(storage, bytes, x.data, kept, length.data, int(count),
                                 LowerHalf{});
  };
  auto wanted = [] __device__(unsigned i) { return LowerHalf{}(hash_at(i, 1)); };
  auto in_order = [=] __device__(unsigned i) {
    unsigned position = position_of(kept[i], 1);
    return LowerHalf{}(kept[i]) && position < count &&
           (i == 0 || position_of(kept[i - 1], 1) < position);
  };
  return measure(job, primitive, [&] {
    expect(length.first() == checksum(count, wanted));
    expect_all(length.first(), in_order);
  });
}

double histogram(const Job &job) {
  constexpr int BINS = 256;
  Array<unsigned> samples(job.count), out(BINS);
  unsigned *x = samples.data, *bins = out.data;
  generate(x, job.count, [] __device__(unsigned i) { return hash_at(i, 1) >> 24; });
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, x, bins, BINS + 1, 0u,
                                               unsigned(BINS), int(job.count));
  };
  auto by_sample = [=] __device__(unsigned i) { return digest(x[i]); };
  auto by_bin = [=] __device__(unsigned i) { return bins[i] * digest(i); };
  return measure(job, primitive,
                 [&] { expect(checksum(job.count, by_sample) == checksum(BINS, by_bin)); });
}

double run_lengths(const Job &job) {
  Array<unsigned> x(job.count), values_out(job.count), lengths_out(job.count), runs(1);
  unsigned *values = values_out.data, *lengths = lengths_out.data;
  generate(x.data, job.count, [] __device__(unsigned i) { return hash_at(i / 8, 1); });
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceRunLengthEncode::Encode(storage, bytes, x.data, values, lengths, runs.data,
                                              int(job.count));
  };
  auto found = [=] __device__(unsigned i) { return values[i] == hash_at(i, 1) && lengths[i] == 8; };
  return measure(job, primitive, [&] {
    expect(runs.first() == job.count / 8);
    expect_all(job.count / 8, found);
  });
}

double reduce(const Job &job) {
  Array<unsigned> x(job.count), sum(1);
  generate(x.data, job.count, Uniform{});
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceReduce::Sum(storage, bytes, x.data, sum.data, int(job.count));
  };
  return measure(job, primitive, [&] { expect(sum.first() == checksum(job.count, Uniform{})); });
}

double argmin(const Job &job) {
  Array<unsigned> x(job.count), least(1), out(1);
  unsigned *position = out.data;
  generate(x.data, job.count, Uniform{});
  auto primitive = [&](void *storage, size_t &bytes) {
    return cub::DeviceReduce::ArgMin(storage, bytes, x.data, least.data, position, job.count);
  };
  auto no_less = [=] __device__(unsigned i) { return hash_at(*position, 1) <= hash_at(i, 1); };
  return measure(job, primitive, [&] {
    expect(out.first() < job.count);
    expect_all(job.count, no_less);
  });
}

int main(int argc, char **argv) {
  char version[32];
  std::snprintf(version, sizeof version, "CUB %d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
                CUB_SUBMINOR_VERSION);
  return serve(argc, argv, version,
               {{"sort-keys", sort_keys<unsigned, Uniform>},
                {"sort-few", sort_keys<unsigned, Few>},
                {"sort-f32", sort_keys<float, Real>},
                {"sort-u64", sort_keys<uint64_t, Wide>},
                {"sort-pairs", sort_pairs},
                {"scan", scan},
                {"filter", filter},
                {"histogram", histogram},
                {"run-lengths", run_lengths},
                {"reduce", reduce},
                {"argmin", argmin}});
}
