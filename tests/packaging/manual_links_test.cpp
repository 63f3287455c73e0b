// Every relative link of the manual must lead to a file, and every anchor to a heading.
#include <cctype>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "support/sandbox.h"

namespace twinproof::test::manual {
namespace {

/// Returns the lines of a Markdown page that are outside its code blocks.
Words prose_of(const fs::path& page) {
  Words lines;
  bool is_code = false;
  for (const std::string& line : base::split(base::read_file(page), '\n')) {
    if (line.starts_with("```")) {
      is_code = !is_code;
    } else if (!is_code) {
      lines.push_back(line);
    }
  }
  return lines;
}

/// Returns the anchors that GitHub gives to a page's headings.
std::set<std::string> anchors_of(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const char letter : line.substr(line.find(' ') + 1)) {
      const auto code = static_cast<unsigned char>(letter);
      if (letter == ' ' || letter == '-') anchor += '-';
      if (letter == '_' || std::isalnum(code) != 0) anchor += static_cast<char>(std::tolower(code));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

/// Returns the targets of a page's links and images.
Words links_of(const fs::path& page) {
  Words links;
  for (const std::string& line : prose_of(page)) {
    const auto collect = [&](const std::string& opening, char closing) {
      for (size_t at = line.find(opening); at != std::string::npos; at = line.find(opening, at)) {
        at += opening.size();
        links.push_back(line.substr(at, line.find(closing, at) - at));
      }
    };
    collect("](", ')');
    collect(" src=\"", '"');
  }
  return links;
}

/// Returns each dead link of the manual in `root`, as "page: target".
Words dead_links(const fs::path& root) {
  std::set<fs::path> pages = {root / "README.md", root / "CHANGELOG.md"};
  for (const fs::directory_entry& file : fs::directory_iterator(root / "docs")) {
    if (file.path().extension() == ".md") pages.insert(file.path());
  }
  Words dead;
  for (const fs::path& page : pages) {
    for (const std::string& link : links_of(page)) {
      if (link.find("://") != std::string::npos) continue;
      const size_t mark = link.find('#');
      const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      const bool is_alive = fs::exists(target) &&
                            (mark == std::string::npos || anchors_of(target).contains(link.substr(mark + 1)));
      if (!is_alive) dead.push_back(page.filename().string() + ": " + link);
    }
  }
  return dead;
}

using ManualLinks = Sandbox;

TEST_F(ManualLinks, NoneIsDeadInTheCheckout) { EXPECT_THAT(dead_links(source_folder()), testing::IsEmpty()); }

TEST_F(ManualLinks, NoneIsDeadOnceInstalled) {
  ASSERT_THAT(
      execute({"cmake", "--install", built(".."), "--component", "manual", "--prefix", path("prefix")}),
      exits(0));
  EXPECT_THAT(dead_links(path("prefix/share/doc/twinproof")), testing::IsEmpty());
}

TEST_F(ManualLinks, AMissingFileHeadingOrImageIsFound) {
  fs::create_directory(path("docs"));
  write("README.md", "[a](docs/a.md#the-max_slowdown-key) [b](docs/b.md)\n<img src=\"c.png\">\n");
  write("CHANGELOG.md", "# Log\n[up](#log), [web](https://example.org/x), [code](docs/a.md#comment)\n");
  write("docs/a.md",
        "## The `max_slowdown` key\n```\n# comment\n[no link](gone.md)\n```\n[back](../README.md)\n");
  EXPECT_THAT(dead_links(path()), testing::UnorderedElementsAre("README.md: docs/b.md", "README.md: c.png",
                                                                "CHANGELOG.md: docs/a.md#comment"));
}

}  // namespace
}  // namespace twinproof::test::manual
