#include <fmt/format.h>

#include <cmath>

#include "kernels/video/output/log.h"
#include "support/sandbox.h"

namespace twinproof::test::plot_test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Plot = Sandbox;

std::string page_of(const char* metric, const char* key, const std::vector<double>& values,
                    int64_t stride = 1) {
  video::ScoreResult result{.format = {{64, 64}}, .metrics = {{metric, ""}}, .scores = video::Scores(stride)};
  for (int64_t row = 0; row < std::ssize(values); ++row) result.scores.add(key, row * stride, values[row]);
  return video::plot_page(result, {});
}

TEST_F(Plot, ListsTheWorstFramesInTheMetricsOwnDirection) {
  EXPECT_THAT(page_of("psnr", "psnr_y", {40, 30, 50, 30}, 5),
              HasSubstr("<tr><td>5</td><td>30</td></tr>\n<tr><td>15</td><td>30</td></tr>\n<tr><td>0</td>"));
  EXPECT_THAT(page_of("cambi", "cambi", {1, 9, NAN}),
              HasSubstr("</th></tr>\n<tr><td>2</td><td>nan</td></tr>\n<tr><td>1</td><td>9</td>"));
  EXPECT_THAT(page_of("motion", "integer_motion2", {1, 9}), Not(HasSubstr("Worst")));
}

TEST_F(Plot, ALongClipGivesASmallPageThatStillShowsASingleBadFrame) {
  std::vector<double> values(200'001, 50);
  values[100'001] = 20;
  const std::string page = page_of("psnr", "psnr_y", values);
  EXPECT_LT(page.size(), 50'000U);
  EXPECT_THAT(page, HasSubstr(R"(cx="457.0" cy="278.0" r="3.5"><title>frame 100001: 20<)"));
  EXPECT_THAT(page, HasSubstr("L457.0,278.0L"));
}

TEST_F(Plot, EveryCoordinateIsANumber) {
  const std::vector<std::vector<double>> clips = {{0},         {60, 60},        {1, INFINITY, 2}, {INFINITY},
                                                  {1e-320, 0}, {-1e308, 1e308}, {1e308}};
  for (const std::vector<double>& values : clips) {
    const std::string page = page_of("psnr", "psnr_y", values);
    const size_t start = page.find("<svg");
    EXPECT_THAT(page.substr(start, page.find("</svg>") - start), Not(testing::ContainsRegex("nan|inf")))
        << values[0];
  }
}

TEST_F(Plot, LoadsInABrowserAndUsersTextStaysText) {
  NEEDS(is_installed("chromium"), "install chromium");
  ASSERT_THAT(twinproof("fixture r.y4m '<img src=x>.y4m' --width 64 --height 48 --frames 12"), exits(0));
  write("m.json",
        R"({"model_dict": {"model_type": "LIBSVMNUSVR", "norm_type": "none", "feature_names": ["psnr_y"],
                      "model": "svm_type nu_svr\nkernel_type rbf\ngamma 1\ntotal_sv 0\nrho -5\nSV"}})");
  ASSERT_THAT(
      twinproof("score -r r.y4m -d '<img src=x>.y4m' -m 'path=m.json:name=\"><script>' --plot plot.html"),
      exits(0));
  const Ran page = execute(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
       "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
       "--user-data-dir=" + path("browser").string(), "--dump-dom", "file://" + path("plot.html").string()});
  ASSERT_THAT(page, exits(0, {"<h1>&lt;img src=x&gt;.y4m", "<h2>\"&gt;&lt;script&gt;", "<path class=\"line\"",
                              "<tr><td>9</td><td>5</td></tr>\n</tbody>", "<figcaption>psnr_cr"}));
  for (const char* foreign : {"<script", "<img", "http:", "https:"})
    EXPECT_THAT(read("plot.html"), Not(HasSubstr(foreign)));
}

}  // namespace
}  // namespace twinproof::test::plot_test
