// Scoring one metric through the command line, on clips drawn by the test.
#pragma once

#include <fmt/format.h>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test {

class OneMetric : public Sandbox {
 protected:
  struct Shape {
    int width;
    int height;
    int frames = 1;
    int depth = 8;
  };

  /// Writes a 4:4:4 clip whose three planes all hold `sample(x, y, frame)`.
  void draw(const std::string& name, Shape shape, const std::function<int(int, int, int)>& sample) const {
    std::string bytes = fmt::format("YUV4MPEG2 W{} H{} F25:1 C444{}\n", shape.width, shape.height,
                                    shape.depth > 8 ? fmt::format("p{}", shape.depth) : "");
    for (int frame = 0; frame < shape.frames; ++frame) {
      std::string plane;
      for (int i = 0; i < shape.width * shape.height; ++i) {
        const int value = sample(i % shape.width, i / shape.width, frame);
        plane += static_cast<char>(value);
        if (shape.depth > 8) plane += static_cast<char>(value >> 8);
      }
      bytes += "FRAME\n" + plane + plane + plane;
    }
    write(name, bytes);
  }

  using Picture = std::function<int(int x, int y)>;

  /// Writes r.y4m and d.y4m, of one frame.
  void clips(int width, int height, int depth, const Picture& reference, const Picture& distorted) const {
    draw("r.y4m", {width, height, 1, depth}, [&](int x, int y, int) { return reference(x, y); });
    draw("d.y4m", {width, height, 1, depth}, [&](int x, int y, int) { return distorted(x, y); });
  }

  /// The inputs of `run_metric` from now on, in place of r.y4m and d.y4m.
  void use_clip(const std::string& name, int frames) {
    inputs_ = fmt::format("-r {0}_ref.y4m -d {0}_dis.y4m --frame_cnt {1}",
                          (test_data() / "video/clips" / name).string(), frames);
  }

  Ran run_metric(const std::string& feature) const {
    return twinproof(
        fmt::format("score {} -n --feature {} --precision max --json -o log.json", inputs_, feature));
  }

  base::Json scores(const std::string& feature, int frame = 0) const {
    EXPECT_THAT(run_metric(feature), exits(0));
    return base::parse_json(read("log.json")).at("frames").at(frame).at("metrics");
  }

 private:
  std::string inputs_ = "-r r.y4m -d d.y4m";
};

}  // namespace twinproof::test
