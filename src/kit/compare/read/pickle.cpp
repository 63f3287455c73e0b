// The opcodes are those of Python's pickletools.
#include "kit/compare/read/pickle.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <map>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

class Unpickler {
 public:
  Unpickler(std::string_view& bytes, std::deque<Pickled>& values)
      : rest_(bytes), size_(bytes.size()), values_(values) {}

  const Pickled* run() {
    for (uint64_t opcode = number(1); opcode != '.'; opcode = number(1)) step(opcode);
    return pop();
  }

 private:
  using enum Pickled::Kind;

  Error damaged() const {
    return Error(fmt::format("its pickle is truncated or damaged at byte {}", size_ - rest_.size()));
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) throw damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, take(bytes).data(), bytes);
    return value;
  }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  static void require_room(size_t count) {
    if (count >= kMostPickledValues)
      throw Error(
          fmt::format("its pickle has more than {} values; save long lists as tensors", kMostPickledValues));
  }

  Pickled& push(Pickled::Kind kind) {
    require_room(values_.size());
    stack_.push_back(&values_.emplace_back());
    stack_.back()->kind = kind;
    return *stack_.back();
  }

  Pickled& top() {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) throw damaged();
    return *stack_.back();
  }

  Pickled* pop() {
    Pickled* value = &top();
    stack_.pop_back();
    return value;
  }

  std::vector<const Pickled*> pop(size_t count) {
    std::vector<const Pickled*> items(count);
    while (count-- > 0) items[count] = pop();
    return items;
  }

  std::vector<const Pickled*> pop_to_mark() {
    if (marks_.empty()) throw damaged();
    std::vector<const Pickled*> items = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void collect(Pickled::Kind kind, std::vector<const Pickled*> items) { push(kind).items = std::move(items); }

  void extend(Pickled::Kind kind, const std::vector<const Pickled*>& items) {
    Pickled& whole = top();
    if ((whole.kind != kind && whole.kind != kCall && whole.kind != kInstance) ||
        (kind == kDict && items.size() % 2 != 0))
      throw damaged();
    whole.items.insert(whole.items.end(), items.begin(), items.end());
  }

  void text(Pickled::Kind kind, std::string_view bytes) { push(kind).text = bytes; }

  void integer(int64_t value, Pickled::Kind kind = kInteger) { push(kind).integer = value; }

  void long_integer(size_t bytes) {
    if (bytes > 8) return text(kLong, take(bytes));
    const size_t unused = (64 - 8 * bytes) % 64;
    integer(static_cast<int64_t>(number(bytes) << unused) >> unused);
  }

  void global() {
    const std::vector<const Pickled*> parts = pop(2);
    if (parts[0]->kind != kText || parts[1]->kind != kText) throw damaged();
    text(kGlobal, parts[0]->text);
    top().target = parts[1];
  }

  void call(Pickled::Kind kind) {
    const std::vector<const Pickled*> parts = pop(2);
    if (parts[1]->kind != kTuple) throw damaged();
    push(kind).target = parts[0];
    top().arguments = parts[1];
  }

  void remember(uint64_t key) {
    require_room(memo_.size());
    memo_[key] = &top();
  }

  void recall(uint64_t key) {
    if (!memo_.contains(key)) throw damaged();
    require_room(recalled_++);
    stack_.push_back(memo_[key]);
  }

  void step(uint64_t opcode) {
    // clang-format off
    switch (opcode) {
      case 0x80: take(1); break;                                       // PROTO
      case 0x95: take(8); break;                                       // FRAME
      case '(': require_room(marks_.size()); marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': pop_to_mark(); break;
      case 'N': push(kNone); break;
      case 0x88: return integer(1, kBool);
      case 0x89: return integer(0, kBool);
      case 'K': return integer(number(1));
      case 'M': return integer(number(2));
      case 'J': return long_integer(4);
      case 0x8A: return long_integer(number(1));
      case 0x8B: return long_integer(number(4));
      case 'G': push(kFloat).real = std::bit_cast<double>(__builtin_bswap64(number(8))); break;
      case 'U': case 0x8C: return text(kText, take(number(1)));
      case 'T': case 'X': return text(kText, take(number(4)));
      case 0x8D: return text(kText, take(number(8)));
      case 'C': return text(kByteString, take(number(1)));
      case 'B': return text(kByteString, take(number(4)));
      case 0x8E: case 0x96: return text(kByteString, take(number(8)));
      case ')': return collect(kTuple, {});
      case 0x85: case 0x86: case 0x87: return collect(kTuple, pop(opcode - 0x84));
      case 't': return collect(kTuple, pop_to_mark());
      case ']': return collect(kList, {});
      case 'a': return extend(kList, pop(1));
      case 'e': return extend(kList, pop_to_mark());
      case '}': return collect(kDict, {});
      case 's': return extend(kDict, pop(2));
      case 'u': return extend(kDict, pop_to_mark());
      case 0x8F: return collect(kSet, {});
      case 0x90: return extend(kSet, pop_to_mark());
      case 0x91: return collect(kSet, pop_to_mark());
      case 'c': text(kText, line()); text(kText, line()); return global();
      case 0x93: return global();
      case 'R': return call(kCall);                                    // REDUCE
      case 0x81: return call(kInstance);                               // NEWOBJ
      case 0x92: pop(); call(kInstance); top().has_state = true; break;  // NEWOBJ_EX, which adds keywords
      case 'b': pop(); top().has_state = true; break;                  // BUILD
      case 'Q': { const Pickled* id = pop(); push(kPersistent).arguments = id; break; }
      case 'q': return remember(number(1));
      case 'r': return remember(number(4));
      case 0x94: return remember(memo_.size());
      case 'h': return recall(number(1));
      case 'j': return recall(number(4));
      default:
        throw Error(fmt::format("byte {} of its pickle is 0x{:02x}, which torch.save does not write under "
                                "protocols 2 to 5", size_ - rest_.size() - 1, opcode));
    }
    // clang-format on
  }

  std::string_view& rest_;
  size_t size_;
  std::deque<Pickled>& values_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, Pickled*> memo_;
  size_t recalled_ = 0;
};

}  // namespace

std::string Pickled::name() const {
  const Pickled* global = kind == kCall || kind == kInstance ? target : this;
  if (global->kind != kGlobal) return "";
  // Protocol 2 keeps Python 2's name for this module.
  return fmt::format("{}.{}",
                     global->text == "__builtin__" ? "builtins" : base::one_line(global->text.substr(0, 200)),
                     base::one_line(global->target->text.substr(0, 200)));
}

Pickle::Pickle(std::string_view& bytes) : root_(Unpickler(bytes, values_).run()) {}

}  // namespace twinproof::compare
