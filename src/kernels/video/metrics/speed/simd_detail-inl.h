// Stages 1 to 4 on vectors. simd.cpp includes this inside its namespace, once for each instruction set.

/// Fills the `radius` places on either side of a row.
void mirror_ends(float* row, int width, int radius) {
  for (int i = 1; i <= radius; ++i) {
    row[-i] = row[mirror(-i, width)];
    row[width - 1 + i] = row[mirror(width - 1 + i, width)];
  }
}

/// Stages 1 to 3: for each shrunk row, the vertical pass into a row that stays in L1, then the horizontal.
/// Scattered samples are read one by one, which on many processors is several times faster than a gather.
class Shrinker {
 public:
  explicit Shrinker(const Settings& settings)
      : settings_(settings), columns_(settings, &Size::width), rows_(settings, &Size::height) {}

  template <class Sample>
  void shrink(const Signal& signal, int top, int bottom, float* shrunk, int pitch) const {
    const Filter& filter = settings_.antialias;
    const bool resizes = settings_.resized != settings_.source;
    const int step = resizes ? columns_.step : kShrink;
    std::vector<float> vertical(resizes ? columns_.entries : settings_.source.width + filter.length);
    std::vector<int32_t> picked(resizes ? rows_.taps() * columns_.indices.size() : 0);
    for (int y = top; y < bottom; ++y) {
      std::ranges::fill(vertical, 0.0F);
      if (resizes) {
        resize_down<Sample>(signal, y, picked.data(), vertical.data());
      } else {
        filter_down<Sample>(signal, y, vertical.data() + filter.radius());
      }
      for (int x = 0; x < settings_.shrunk().width; ++x) {
        float sum = 0;
        for (int k = 0; k < filter.length; ++k)
          sum = speed::add_tap(sum, filter.taps[k], vertical[x * step + k]);
        shrunk[y * pitch + x] = sum;
      }
    }
  }

 private:
  /// Without a resize, every column: whole vectors cost less than picking the ones that are needed. This
  /// waits for memory, so it reads one row after another, which the hardware can foresee.
  template <class Sample>
  void filter_down(const Signal& signal, int y, float* HWY_RESTRICT vertical) const {
    const Filter& filter = settings_.antialias;
    const int width = settings_.source.width;
    const Integer grey = signal.grey;
    const Real scale = signal.scale;
    for (int k = 0; k < filter.length; ++k) {
      const auto* minuend = signal.minuend.row<Sample>(rows_.indices[y * rows_.step + k]);
      const auto* subtrahend = signal.subtrahend.row<Sample>(rows_.indices[y * rows_.step + k]);
      const Real tap = filter.taps[k];
      const auto sum_at = [&](int x) HWY_ATTR {
        const Real sample =
            level(load(minuend + x), subtrahend != nullptr ? load(subtrahend + x) : grey, scale);
        return add_tap(load(vertical + x), tap, sample);
      };
      // The last vector overlaps its neighbour, so it is computed before that is stored.
      const Real last = sum_at(width - kLanes32);
      for (int x = 0; x < width - kLanes32; x += kLanes32) store(sum_at(x), vertical + x);
      store(last, vertical + width - kLanes32);
    }
    mirror_ends(vertical, width, filter.radius());
  }

  /// With one, only the entries of `columns_`.
  template <class Sample>
  void resize_down(const Signal& signal, int y, int32_t* picked, float* vertical) const {
    for (int k = 0; k < settings_.antialias.length; ++k) {
      const int entry = y * rows_.step + k;
      for (int j = 0; j < rows_.taps(); ++j)
        pick<Sample>(signal, rows_.indices[j * rows_.entries + entry], picked + j * columns_.indices.size());
      add_resized_row(signal, picked, entry, settings_.antialias.taps[k], vertical);
    }
  }

  /// Row y's sample, or difference of samples, for every tap of every entry.
  template <class Sample>
  void pick(const Signal& signal, int y, int32_t* HWY_RESTRICT to) const {
    const auto* minuend = signal.minuend.row<Sample>(y);
    const auto* subtrahend = signal.subtrahend.row<Sample>(y);
    if (subtrahend == nullptr) {
      HWY_UNROLL(8)
      for (const int x : columns_.indices) *to++ = minuend[x];
    } else {
      HWY_UNROLL(8)
      for (const int x : columns_.indices) *to++ = minuend[x] - subtrahend[x];
    }
  }

  void add_resized_row(const Signal& signal, const int32_t* picked, int entry, float tap,
                       float* HWY_RESTRICT vertical) const {
    static_assert(Axis::kPadding % kLanes32 == 0);
    const int taps = rows_.taps();
    const int entries = columns_.entries;
    for (int x = 0; x < entries; x += kLanes32) {
      Resampled sample{};
      for (int j = 0; j < taps; ++j) {
        const Real down = rows_.weights[j * rows_.entries + entry];
        for (int i = 0; i < taps; ++i) {
          sample.add(load(&columns_.weights[i * entries + x]), down,
                     level(load(picked + (j * taps + i) * entries + x), signal.grey, signal.scale));
        }
      }
      store(add_tap(load(vertical + x), tap, sample.value(settings_.resize)), vertical + x);
    }
  }

  Settings settings_;
  Axis columns_;
  Axis rows_;
};

/// Stage 4 and its quantised copy, for rows [top, bottom).
void remove_local_mean(const Settings& settings, const float* shrunk, int top, int bottom, float* detail,
                       int32_t* quantised_detail, int pitch) {
  const Filter& filter = settings.local_mean;
  const Size size = settings.shrunk();
  std::vector<float> vertical(pitch + filter.length);
  for (int y = top; y < bottom; ++y) {
    for (int x = 0; x < size.width; x += kLanes32) {
      Real sum = 0.0F;
      for (int k = 0; k < filter.length; ++k) {
        const float* row = shrunk + mirror(y + k - filter.radius(), size.height) * pitch;
        sum = add_tap(sum, filter.taps[k], load(row + x));
      }
      store(sum, &vertical[filter.radius() + x]);
    }
    mirror_ends(&vertical[filter.radius()], size.width, filter.radius());
    for (int x = 0; x < size.width; x += kLanes32) {
      Real mean = 0.0F;
      for (int k = 0; k < filter.length; ++k) mean = add_tap(mean, filter.taps[k], load(&vertical[x + k]));
      const int at = y * pitch + x;
      const Real z = load(shrunk + at) - mean;
      store(z, detail + at);
      store(quantised(z), quantised_detail + at);
    }
  }
}
