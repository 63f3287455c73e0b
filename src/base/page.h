// These helpers make the parts that all our HTML pages and their inline SVG charts share.
#pragma once

#include <fmt/format.h>

#include "base/text.h"

namespace twinproof::base {

/// Starts a page, up to its <body>. The page has no script and nothing to fetch, and its content policy
/// forbids both. `style` follows the shared rules, and may use their colours, which suit light and dark
/// screens.
inline std::string page_start(std::string_view title, std::string_view style) {
  constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --rule: #d1d9e0; --panel: #f6f8fa;
  --pass: #1a7f37; --fail: #cf222e; --skip: #8a6100; --ours: #0969da; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9198a1; --rule: #3d444d; --panel: #1b2027;
  --pass: #3fb950; --fail: #ff7b72; --skip: #d29922; --ours: #58a6ff; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; } table { border-collapse: collapse; } th, td { border-bottom: 1px solid var(--rule); }
.faint { color: var(--faint); font-weight: 400; } svg { display: block; } svg text { font-size: 11px; fill: var(--faint); })";
  return fmt::format("{}{}</style>\n<title>{}</title></head><body>\n", kHead, style, escape_markup(title));
}

/// Starts a chart of this size in pixels. A screen reader speaks the title.
inline std::string svg_start(double width, double height, std::string_view title) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width, height,
                     escape_markup(title));
}

/// `anchor` is "start", "middle" or "end", and says which part of the text lies at x.
inline std::string svg_label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_markup(text));
}

}  // namespace twinproof::base
