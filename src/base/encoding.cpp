#include "base/encoding.h"

#include <fmt/format.h>
#include <iconv.h>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {

std::string decode_text(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"))
    return std::string(without_bom(bytes));
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());  // iconv only reads through it.
  char* to = text.data();
  size_t unread = bytes.size();
  size_t unused = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw Error("the file is UTF-16; save it as UTF-8");
  iconv(converter, &from, &unread, &to, &unused);
  iconv_close(converter);
  if (unread > 0)
    throw Error(fmt::format("the file is UTF-16, and damaged at byte {}", bytes.size() - unread));
  text.resize(text.size() - unused);
  return text;
}

}  // namespace twinproof::base
