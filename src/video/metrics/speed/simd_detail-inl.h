// Stages 1 to 4 on vectors. simd.cpp includes this inside its namespace, once for each instruction set.

/// Calls `visit(x)` for vectors that cover `count` samples exactly; the last may overlap its neighbour.
template <class Visit>
HWY_INLINE void for_vectors(int count, Visit visit) {
  for (int x = 0; x < count; x += kLanes32) visit(std::min(x, count - kLanes32));
}

/// Fills the `radius` places on either side of a row.
void mirror_ends(float* row, int width, int radius) {
  for (int i = 1; i <= radius; ++i) {
    row[-i] = row[mirror(-i, width)];
    row[width - 1 + i] = row[mirror(width - 1 + i, width)];
  }
}

/// One row of stage 1.
template <class Sample>
struct Levels {
  const Sample* minuend;
  const Sample* subtrahend;

  static HWY_INLINE Levels of(const Signal& signal, int y) {
    return {signal.minuend.row<Sample>(y), signal.subtrahend.row<Sample>(y)};
  }

  HWY_INLINE Real at(int x, Integer grey, Real scale) const {
    return level(load(minuend + x), subtrahend != nullptr ? load(subtrahend + x) : grey, scale);
  }
};

/// Stages 1 to 3: for each shrunk row, the vertical pass into a row that stays in L1, then the horizontal.
class Shrinker {
 public:
  explicit Shrinker(const Settings& settings)
      : settings_(settings), columns_(settings, &Size::width), rows_(settings, &Size::height) {}

  void shrink(const Signal& signal, int top, int bottom, float* shrunk, int pitch) const {
    const Filter& filter = settings_.antialias;
    const bool resizes = settings_.resized != settings_.source;
    const int step = resizes ? columns_.step : kShrink;
    std::vector<float> vertical((settings_.shrunk().width + kLanes32) * step + 2 * kMostTaps);
    std::vector<float> source(resizes ? tap_count() * settings_.source.width : 0);
    const Integer starts = Integer(hn::Iota(i32, 0)) * Integer(step);
    for (int y = top; y < bottom; ++y) {
      with_sample_type(settings_.depth, [&]<class Sample>(Sample) HWY_ATTR {
        if (resizes) return resize_down<Sample>(signal, y, source.data(), vertical.data());
        filter_down<Sample>(signal, y, vertical.data() + filter.radius());
      });
      for (int x = 0; x < settings_.shrunk().width; x += kLanes32) {
        Real sum = 0.0F;
        for (int k = 0; k < filter.length; ++k)
          sum = add_tap(sum, filter.taps[k], look_up(&vertical[x * step + k], starts));
        store(sum, shrunk + y * pitch + x);
      }
    }
  }

 private:
  int tap_count() const { return static_cast<int>(rows_.indices.size()) / rows_.entries; }

  /// Without a resize, every column: whole vectors cost less than picking the ones that are needed.
  template <class Sample>
  void filter_down(const Signal& signal, int y, float* HWY_RESTRICT vertical) const {
    const Filter& filter = settings_.antialias;
    std::array<Levels<Sample>, kMostTaps> rows;
    for (int k = 0; k < filter.length; ++k)
      rows[k] = Levels<Sample>::of(signal, rows_.indices[y * rows_.step + k]);
    const Integer grey = signal.grey;
    const Real scale = signal.scale;
    for_vectors(settings_.source.width, [&](int x) HWY_ATTR {
      Real sum = 0.0F;
      for (int k = 0; k < filter.length; ++k) sum = add_tap(sum, filter.taps[k], rows[k].at(x, grey, scale));
      store(sum, vertical + x);
    });
    mirror_ends(vertical, settings_.source.width, filter.radius());
  }

  /// With one, the entries of `columns_`, gathered from rows of floats in `source`.
  template <class Sample>
  void resize_down(const Signal& signal, int y, float* HWY_RESTRICT source,
                   float* HWY_RESTRICT vertical) const {
    const int width = settings_.source.width;
    const int taps = tap_count();
    const Integer grey = signal.grey;
    const Real scale = signal.scale;
    std::fill_n(vertical, columns_.entries, 0.0F);
    for (int k = 0; k < settings_.antialias.length; ++k) {
      const int entry = y * rows_.step + k;
      for (int j = 0; j < taps; ++j) {
        const auto row = Levels<Sample>::of(signal, rows_.indices[j * rows_.entries + entry]);
        for_vectors(width, [&](int x) HWY_ATTR { store(row.at(x, grey, scale), source + j * width + x); });
      }
      add_resized_row(source, entry, settings_.antialias.taps[k], vertical);
    }
  }

  void add_resized_row(const float* source, int entry, float tap, float* HWY_RESTRICT vertical) const {
    static_assert(Axis::kPadding % kLanes32 == 0);
    const int taps = tap_count();
    for (int x = 0; x < columns_.entries; x += kLanes32) {
      Resampled sample;
      for (int j = 0; j < taps; ++j) {
        const Real down = rows_.weights[j * rows_.entries + entry];
        for (int i = 0; i < taps; ++i) {
          const int at = i * columns_.entries + x;
          sample.add(load(&columns_.weights[at]), down,
                     look_up(source + j * settings_.source.width, load(&columns_.indices[at])));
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
