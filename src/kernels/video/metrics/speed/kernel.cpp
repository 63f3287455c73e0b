// Four launches, each over all planes. Only the first touches the picture: it reads 9 rows of every 16 once,
// 19 MB for speed_temporal at 4K and 8 bits. The others work on planes 256 times smaller that stay in L2, so
// the whole is bound by latency, most of all that of the 23 dependent reflections in the third.
#include "kernels/gpu/dialect/reduce.h"
#include "kernels/video/core/tiling.h"
#include "kernels/video/metrics/speed/factorise.h"
#include "kernels/video/metrics/speed/kernel_shrink.h"

namespace twinproof::video::speed {
namespace {

using gpu::Float64;

/// Stage 4 and the sums of stage 5. A group holds the detail under 32 × 8 windows, and each thread sums one
/// of the 350 moments over them all, so that nothing is reduced across threads.
struct SumMoments {
  static constexpr int kThreads = 384;
  static constexpr int kColumns = 32;
  static constexpr int kRows = 8;
  static constexpr int kDetailRows = kRows + kSide - 1;
  static constexpr int kPitch = kColumns + kSide;  // puts each place of a window in a bank of its own

  struct Shared {
    int32_t q[(kDetailRows + kRows) * kPitch];  // the detail, then ones for kUnitPlace
  };

  Tiling<kColumns, kRows> tiling;
  int tiles;
  Filter filter;
  Stack shrunk;
  Stack detail;
  Moments* moments;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int plane = group.index() / tiles;
    const Rect tile = tiling.tile(group.index() % tiles);
    for (int i = group.thread(); i < (kDetailRows + kRows) * kPitch; i += kThreads)
      shared.q[i] = i < kDetailRows * kPitch ? quantised_detail(plane, tile, i % kPitch, i / kPitch) : 1;
    group.barrier();

    int j = 0;
    int k = group.thread();
    while (k > kUnitPlace && j < kPlaces) k += ++j - (kUnitPlace + 1);
    if (j == kPlaces) return;
    const auto start = [](int place) {
      return place == kUnitPlace ? kDetailRows * kPitch : place / kSide * kPitch + place % kSide;
    };
    Moment sum{};
    for (int y = 0; y < tile.height(); ++y) {
      const int32_t* a = &shared.q[start(j) + y * kPitch];
      const int32_t* b = &shared.q[start(k) + y * kPitch];
      for (int x = 0; x < tile.width(); ++x) sum += Moment::of(a[x], b[x]);
    }
    gpu::atomic_add(&moments[plane][j][k].high, sum.high);
    gpu::atomic_add(&moments[plane][j][k].low, sum.low);
  }

  /// Also stores the detail, unless it lies in the next tile.
  TP_DEVICE int32_t quantised_detail(int plane, Rect tile, int column, int row) const {
    if (column >= tile.width() + kSide - 1 || row >= tile.height() + kSide - 1) return 0;
    const int x = tile.left + column;
    const int y = tile.top + row;
    float mean = 0;
    for (int i = 0; i < filter.length; ++i) {
      const int from = mirror(x + i - filter.radius(), shrunk.size.width);
      float vertical = 0;
      for (int k = 0; k < filter.length; ++k) {
        vertical = add_tap(vertical, filter.taps[k],
                           shrunk.at(plane, from, mirror(y + k - filter.radius(), shrunk.size.height)));
      }
      mean = add_tap(mean, filter.taps[i], vertical);
    }
    const float z = shrunk.at(plane, x, y) - mean;
    if ((x < tile.right || tile.right == tiling.area.right) &&
        (y < tile.bottom || tile.bottom == tiling.area.bottom))
      detail.at(plane, x, y) = z;
    return quantised(z);
  }
};

/// The rest of stage 5. Its three factorisations need nothing of each other, so each has a group.
struct Factorise {
  static constexpr int kThreads = 128;
  enum Job : uint8_t { kSpectrum, kFactors, kSingularity, kJobs };

  struct Team {
    static constexpr int kAcross = 32;
    gpu::Group* group;

    template <class Visit>
    TP_DEVICE void rows(int first, Visit visit) const {
      if (const int r = first + group->thread(); r < kPlaces) visit(r);
      group->barrier();
    }

    template <class Visit>
    TP_DEVICE void cells(int first, Visit visit) const {
      if (const int c = first + group->thread() % kAcross; c < kPlaces) {
        for (int r = first + group->thread() / kAcross; r < kPlaces; r += kThreads / kAcross) visit(r, c);
      }
      group->barrier();
    }
  };

  struct Shared {
    Matrix<Float64> a;
    std::array<Float64, kPlaces> work;
  };

  const Moments* moments;
  int windows;
  Model<Float64>* models;
  Sum* sums;

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    constexpr Float64 kShift{kLeastEigenvalue};
    const Team team{&group};
    const int plane = group.index() / kJobs;
    const int job = group.index() % kJobs;
    fill_covariance(team, moments[plane], windows, job == kSingularity ? kShift : Float64{0}, shared.a);
    if (job == kSpectrum) return tridiagonalise(team, shared.a, shared.work, models[plane].spectrum);
    const bool definite = !too_few(windows) && eliminate(team, shared.a);
    if (job == kFactors)
      return team.cells(0, [&](int r, int c) { models[plane].factors[r][c] = shared.a[r][c]; });

    Sum* own = sums + plane / 2 * kSumsPerPair;
    if (!definite && group.thread() == 0) gpu::atomic_add(own + kSingular, 1);
    team.rows(0, [&](int r) {
      Sum total = 0;
      for (const Moment& moment : moments[plane][r]) total += moment.limb_total();
      gpu::atomic_add(own + kMoments, total);
    });
  }
};

/// Stages 6 and 7. Half of a group's threads take the reference's side of 32 blocks, and half the other.
struct SumBlocks {
  static constexpr int kBlocks = 32;
  static constexpr int kThreads = 2 * kBlocks;

  struct Shared {
    Model<Float64> models[2];
    Block blocks[2][kBlocks];
    gpu::PartialSums<2, kThreads> partial;
  };

  Size blocks;
  Stack detail;
  const Model<Float64>* models;
  Weighting weighting;
  Sum* sums;

  TP_HOST_DEVICE int groups_per_pair() const {
    return numeric::ceil_div(blocks.width * blocks.height, kBlocks);
  }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int pair = group.index() / groups_per_pair();
    Sum* own = sums + pair * kSumsPerPair;
    if (own[kSingular] != 0) return;
    const int side = group.thread() / kBlocks;
    const int t = group.thread() % kBlocks;
    const int plane = 2 * pair + side;
    Model<Float64>& model = shared.models[side];
    if (t < kPlaces) {
      const Model<Float64>& from = models[plane];
      TP_UNROLL
      for (int r = 0; r < kPlaces; ++r) model.factors[r][t] = from.factors[r][t];
      model.spectrum.diagonal[t] = from.spectrum.diagonal[t];
      model.spectrum.squared_above[t] = from.spectrum.squared_above[t];
    }
    group.barrier();

    const int block = group.index() % groups_per_pair() * kBlocks + t;
    const bool inside = block < blocks.width * blocks.height;
    if (inside) {
      const Float64 form = quadratic_form(model.factors, plane, block % blocks.width, block / blocks.width);
      shared.blocks[side][t] = block_of(form, model.spectrum, weighting.noise);
    }
    group.barrier();

    std::array<uint64_t, 2> term{};
    if (inside && side == 0) term = term_of<Float64>(shared.blocks[0][t], shared.blocks[1][t], weighting);
    static_assert(kFractions == kWholes + 1);
    gpu::add_across_group<32>(group, shared.partial, term, own + kWholes);
  }

  /// yᵀK⁻¹y, in registers.
  TP_DEVICE Float64 quadratic_form(const Matrix<Float64>& factors, int plane, int x, int y) const {
    Float64 rests[kPlaces];
    TP_UNROLL
    for (int j = 0; j < kPlaces; ++j)
      rests[j] = static_cast<Float64>(detail.at(plane, kSide * x + j % kSide, kSide * y + j / kSide));
    Float64 sum{0};
    TP_UNROLL
    for (int i = 0; i < kPlaces; ++i) {
      const Float64 solution = rests[i] * factors[i][i];
      sum = sum + rests[i] * solution;
      TP_UNROLL
      for (int j = i + 1; j < kPlaces; ++j) rests[j] = rests[j] - factors[i][j] * solution;
    }
    return sum;
  }
};

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device)
      : settings_(settings),
        columns_(Axis(settings, &Size::width), device),
        rows_(Axis(settings, &Size::height), device),
        shrunk_(device.allocate(settings.planes() * settings.shrunk().area() * sizeof(float))),
        detail_(device.allocate(settings.planes() * settings.cropped().area() * sizeof(float))),
        moments_(device.allocate(settings.planes() * sizeof(Moments))),
        models_(device.allocate(settings.planes() * sizeof(Model<Float64>))) {}

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    const int planes = settings_.planes();
    const Stack shrunk{static_cast<float*>(shrunk_.get()), settings_.shrunk()};
    const Stack detail{static_cast<float*>(detail_.get()), settings_.cropped()};
    auto* moments = static_cast<Moments*>(moments_.get());
    auto* models = static_cast<Model<Float64>*>(models_.get());
    stream.zero(moments, planes * sizeof(Moments));

    std::array<Signal, kMostPlanes> signals;
    for (int plane = 0; plane < planes; ++plane) signals[plane] = signal_of(settings_, frames, plane);
    with_sample_type(settings_.depth, [&]<class Sample>(Sample) {
      with_tap_count(settings_.resize, [&]<int kTaps>(std::integral_constant<int, kTaps>) {
        const Shrink<Sample, kTaps> shrink{
            signals, columns_.view(), rows_.view(), settings_.antialias, settings_.resize, shrunk};
        gpu::launch(stream, planes * shrunk.size.height * shrink.runs(), shrink);
      });
    });

    const decltype(SumMoments::tiling) tiling{whole(settings_.windows())};
    gpu::launch(stream, planes * tiling.count(),
                SumMoments{tiling, tiling.count(), settings_.local_mean, shrunk, detail, moments});
    gpu::launch(stream, planes * Factorise::kJobs,
                Factorise{moments, static_cast<int>(settings_.windows().area()), models, sums});
    const SumBlocks blocks{settings_.blocks(), detail, models, settings_.weighting, sums};
    gpu::launch(stream, settings_.pairs() * blocks.groups_per_pair(), blocks);
  }

 private:
  Settings settings_;
  DeviceAxis columns_;
  DeviceAxis rows_;
  gpu::Memory shrunk_;
  gpu::Memory detail_;
  gpu::Memory moments_;
  gpu::Memory models_;
};

}  // namespace
}  // namespace twinproof::video::speed

namespace twinproof::video {

namespace speed_chroma {
DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<speed::Kernels, speed::Settings>(); }
}  // namespace speed_chroma

namespace speed_temporal {
DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<speed::Kernels, speed::Settings>(); }
}  // namespace speed_temporal

}  // namespace twinproof::video
