// A file of torch.save is a pickle whose tensors are views of storages. The storages are members of the same
// zip archive or, in the format from before PyTorch 1.6, follow the pickle.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "kit/compare/read/pickle.h"
#include "kit/compare/read/recoding.h"
#include "kit/compare/read/tensor_files.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

constexpr int kDeepestPickle = 100;
/// A stride of 0 lets a few bytes stand for any number of elements, each of which takes time to compare.
constexpr int64_t kMostExpandedElements = int64_t{1} << 32;

/// The dtype of each class of storage, by the word before "Storage".
constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kStorageTypes = {
    {{"Double", "float64"},
     {"Float", "float32"},
     {"Half", "float16"},
     {"BFloat16", "bfloat16"},
     {"Long", "int64"},
     {"Int", "int32"},
     {"Short", "int16"},
     {"Char", "int8"},
     {"Byte", "uint8"},
     {"Untyped", "uint8"},
     {"Bool", "bool"},
     {"ComplexDouble", "complex128"},
     {"ComplexFloat", "complex64"}}};

Error malformed_pt() { return Error("its pickle is not as torch.save writes it"); }

Error unreadable_class(const std::string& name) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  return Error(
      fmt::format("it holds {}, and no pickled code is run; {}", name.empty() ? "a Python object" : name,
                  has("sparse")                      ? "save its to_dense()"
                  : has("qtensor") || has("torch.Q") ? "save its dequantize() or int_repr()"
                  : has("numpy")                     ? "save torch.as_tensor() of it"
                  : has("meta_tensor")               ? "a meta tensor has no values to compare"
                                       : "save tensors and plain values, such as a module's state_dict()"));
}

const Pickled& item_of(const Pickled& tuple, size_t index) {
  if (tuple.kind != Pickled::kTuple || index >= tuple.items.size()) throw malformed_pt();
  return *tuple.items[index];
}

int64_t count_of(const Pickled& value) {
  if (value.kind != Pickled::kInteger || value.integer < 0) throw malformed_pt();
  return value.integer;
}

Shape counts_of(const Pickled& tuple) {
  const Pickled& plain =
      tuple.kind == Pickled::kCall && tuple.name() == "torch.Size" ? item_of(*tuple.arguments, 0) : tuple;
  if (plain.kind != Pickled::kTuple && plain.kind != Pickled::kList) throw malformed_pt();
  Shape counts;
  for (const Pickled* item : plain.items) counts.push_back(count_of(*item));
  return counts;
}

struct TorchType {
  explicit TorchType(std::string_view dtype)
      : is_complex(dtype.starts_with("complex")),
        is_scale(dtype == "float8_e8m0fnu"),
        is_fp4(dtype == "float4_e2m1fn_x2") {
    const std::optional<ElementType> found =
        is_scale || is_fp4 ? ElementType::kUint8
        : is_complex
            ? find_element_type(fmt::format("f{}", base::parse_number<int>(dtype.substr(7)).value_or(0) / 2))
            : find_element_type(dtype);
    if (!found)
      throw Error(
          fmt::format("torch.{} is no type that can be compared", base::one_line(dtype.substr(0, 40))));
    stored = *found;
  }

  /// `id` is a persistent id: ("storage", class, key, device, count).
  static TorchType of_storage(const Pickled& id) {
    const std::string name = item_of(id, 1).name();
    for (const auto& [word, dtype] : kStorageTypes) {
      if (name.starts_with("torch.") && name.ends_with(fmt::format(".{}Storage", word)))
        return TorchType(dtype);
    }
    throw unreadable_class(name);
  }

  int bytes() const { return numeric::info_of(stored).bytes * (is_complex ? 2 : 1); }

  bool is_complex;
  bool is_scale;
  bool is_fp4;  // Each byte holds two values.
  ElementType stored;
};

struct Storages {
  std::function<MappedBytes(const std::string& key)> read;
  bool is_big_endian = false;
};

/// `arguments` are (storage, offset, shape, strides, requires_grad, hooks), then the dtype if `has_dtype`,
/// and then perhaps the bits that make it a negated or conjugated view.
Member tensor_member(const Pickled& arguments, bool has_dtype, const Storages& storages) {
  if (item_of(arguments, 0).kind != Pickled::kPersistent) throw malformed_pt();
  const Pickled& id = *item_of(arguments, 0).arguments;
  if (has_dtype && item_of(arguments, 6).kind != Pickled::kGlobal) throw malformed_pt();
  const TorchType type =
      has_dtype ? TorchType(item_of(arguments, 6).target->text) : TorchType::of_storage(id);
  const std::string key(item_of(id, 2).text.substr(0, 100));
  const int64_t offset = count_of(item_of(arguments, 1));
  const Shape shape = counts_of(item_of(arguments, 2));
  const Shape strides = counts_of(item_of(arguments, 3));
  const int64_t count = packed_bytes(type.stored, shape) / numeric::info_of(type.stored).bytes;
  if (strides.size() != shape.size()) throw malformed_pt();
  bool is_negated = false;
  bool is_conjugated = false;
  if (const size_t at = has_dtype ? 7 : 6; arguments.items.size() > at) {
    const std::vector<const Pickled*>& bits = arguments.items[at]->items;
    if (bits.size() > 4) throw malformed_pt();
    for (size_t i = 0; i + 1 < bits.size(); i += 2) {
      if (bits[i]->text != "neg" && bits[i]->text != "conj") throw malformed_pt();
      (bits[i]->text == "neg" ? is_negated : is_conjugated) = bits[i + 1]->integer != 0;
    }
  }
  if (is_negated && (!numeric::info_of(type.stored).is_float() || type.bytes() == 1))
    throw Error("it is a negated view; save its resolve_neg()");

  const auto load = [=] {
    const MappedBytes storage = storages.read(key);
    const int64_t held = std::ssize(storage.bytes) / type.bytes();
    long double last = offset;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      last += static_cast<long double>(strides[axis]) * (shape[axis] - 1);
    if (count > 0 && last >= held)
      throw Error(fmt::format("it reaches beyond the {} of its storage", base::counted(held, "element")));
    if (count > std::max(held, kMostExpandedElements))
      throw Error(fmt::format("it is expanded to more than {} elements", kMostExpandedElements));
    TensorView view(storage.bytes.data() + (count > 0 ? offset * type.bytes() : 0), type.stored, shape,
                    strides);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      view.strides[axis] = count > 0 && shape[axis] > 1 ? strides[axis] * (type.is_complex ? 2 : 1) : 0;
    if (type.is_complex) {
      view.shape.push_back(2);
      view.strides.push_back(1);
    }
    Tensor tensor = Tensor::of(view);
    tensor.owner = storage.owner;
    tensor.is_big_endian = storages.is_big_endian;
    tensor.is_complex = type.is_complex;
    if (type.is_fp4) {
      if (shape.empty()) view.shape = {1};
      view.shape.back() = packed_bytes(ElementType::kUint16, {view.shape.back()});
      return widened(tensor, kE2m1, view.shape);
    }
    if (type.is_scale) return scales_of(tensor);
    return is_negated || is_conjugated ? with_signs_flipped(tensor, is_negated, is_negated != is_conjugated)
                                       : tensor;
  };
  return {load, "", type.is_scale};
}

template <class T>
Member numbers_member(std::vector<T> numbers, ElementType type, const Shape& shape, bool is_complex = false) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(numbers));
  Tensor tensor = Tensor::of({owner->data(), type, shape});
  tensor.owner = owner;
  tensor.is_complex = is_complex;
  return {[tensor] { return tensor; }};
}

/// Returns plain numbers as one tensor. Integers count as floats only in a list, since a tuple is a record.
std::optional<Member> plain_numbers(const std::vector<const Pickled*>& items, const Shape& shape,
                                    bool is_list) {
  const auto all = [&](Pickled::Kind kind) {
    return std::ranges::all_of(items, [&](const Pickled* item) { return item->kind == kind; });
  };
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (const Pickled* item : items) {
    integers.push_back(item->integer);
    const auto whole = static_cast<double>(item->integer);
    if (item->kind == Pickled::kFloat) reals.push_back(item->real);
    if (item->kind == Pickled::kInteger && is_list && std::abs(whole) < 0x1p53) reals.push_back(whole);
  }
  if (all(Pickled::kInteger)) return numbers_member(integers, ElementType::kInt64, shape);
  if (all(Pickled::kBool))
    return numbers_member(std::vector<uint8_t>(integers.begin(), integers.end()), ElementType::kBool, shape);
  if (reals.size() == items.size()) return numbers_member(reals, ElementType::kFp64, shape);
  return std::nullopt;
}

/// Names every value below a pickle's root.
class Flattener {
 public:
  Flattener(const Pickled& root, Storages storages) : storages_(std::move(storages)) {
    try {
      add(root, 0);
    } catch (const Error& error) {
      if (name_.empty()) throw;
      throw Error(fmt::format("{}: {}", base::one_line(name_.substr(0, 200)), error.what()));
    }
  }

  TensorSet members;

 private:
  using enum Pickled::Kind;

  /// A shared value counts each time that it is met, and so does every 64 bytes of its name and text.
  void spend(size_t values) {
    spent_ += values;
    if (spent_ > kMostPickledValues)
      throw Error(
          fmt::format("its pickle has more than {} values; save long lists as tensors", kMostPickledValues));
  }

  void put(Member member) {
    if (!members.emplace(name_, std::move(member)).second) throw Error("two values have this name");
  }

  void put_text(std::string text) { put({nullptr, std::move(text)}); }

  void add_inside(const std::string& key, const Pickled& value, int depth) {
    const size_t outer = name_.size();
    name_ += (name_.empty() ? "" : ".") + key;
    add(value, depth + 1);
    name_.resize(outer);
  }

  std::string key_of(const Pickled& key, bool may_nest = true) {
    spend(key.items.size() + key.text.size() / 64);
    if (key.kind == kText) return std::string(key.text);
    if (key.kind == kInteger || key.kind == kBool) return std::to_string(key.integer);
    if (key.kind == kFloat) return fmt::to_string(key.real);
    if (key.kind == kNone) return "None";
    if (key.kind == kGlobal) return key.name();
    if (key.kind != kTuple || !may_nest)
      throw Error("a key of this dictionary is no text, number or tuple of those");
    std::vector<std::string> parts;
    parts.reserve(key.items.size());
    for (const Pickled* part : key.items) parts.push_back(key_of(*part, false));
    return fmt::format("({})", fmt::join(parts, ", "));
  }

  void add_dict(const std::vector<const Pickled*>& items, int depth) {
    if (items.empty()) put_text("{}");
    if (items.size() % 2 != 0) throw malformed_pt();
    for (size_t i = 0; i < items.size(); i += 2) add_inside(key_of(*items[i]), *items[i + 1], depth);
  }

  void add_sequence(const Pickled& sequence, int depth) {
    const std::vector<const Pickled*>& items = sequence.items;
    if (items.empty()) return put_text("[]");
    if (const auto numbers = plain_numbers(items, {std::ssize(items)}, sequence.kind == kList)) {
      spend(items.size());
      return put(*numbers);
    }
    for (size_t i = 0; i < items.size(); ++i) add_inside(std::to_string(i), *items[i], depth);
  }

  void add_call(const Pickled& call, const std::string& name, const Pickled& arguments, int depth) {
    if (name == "torch._utils._rebuild_tensor" || name == "torch._utils._rebuild_tensor_v2" ||
        name == "torch._utils._rebuild_tensor_v3")
      return put(tensor_member(arguments, name.ends_with('3'), storages_));
    if (name == "torch._utils._rebuild_parameter" || name == "torch._utils._rebuild_parameter_with_state" ||
        name == "torch._utils._rebuild_device_tensor_from_cpu_tensor" || name == "torch.Size" ||
        name == "collections.Counter" || name.starts_with("torch.return_types.")) {
      return add(item_of(arguments, 0), depth + 1);
    }
    if ((name == "collections.OrderedDict" && arguments.items.empty()) || name == "collections.defaultdict")
      return add_dict(call.items, depth);
    if (name == "builtins.complex")
      return put(numbers_member<double>({item_of(arguments, 0).real, item_of(arguments, 1).real},
                                        ElementType::kFp64, {2}, true));
    if (name == "_codecs.encode") return add(item_of(arguments, 0), depth + 1);  // Protocol 2 saves bytes so.
    if (name == "torch.device") return put_text("device" + key_of(arguments));
    throw unreadable_class(name);
  }

  void add(const Pickled& value, int depth) {
    if (depth > kDeepestPickle)
      throw Error(fmt::format("it is nested deeper than {} levels", kDeepestPickle));
    spend(1 + (name_.size() + value.text.size()) / 64);
    switch (value.kind) {
      case kNone:
        return put_text("None");
      case kBool:
      case kInteger:
      case kFloat:
        return put(*plain_numbers({&value}, {}, false));
      case kLong: {
        const std::vector<uint8_t> digits(value.text.rbegin(), value.text.rend());
        return put_text(fmt::format("0x{:02x}", fmt::join(digits, "")));
      }
      case kText:
      case kByteString:
        return put_text(fmt::format("'{}'", value.text));
      case kGlobal:
        return put_text(value.name());
      case kTuple:
      case kList:
        return add_sequence(value, depth);
      case kDict:
        return add_dict(value.items, depth);
      case kInstance:  // A named tuple is all in its arguments.
        if (value.has_state || !value.items.empty() || value.arguments->items.empty())
          throw unreadable_class(value.name());
        return add_sequence(*value.arguments, depth);
      case kCall:
        if (value.name() != "torch._tensor._rebuild_from_type_v2")
          return add_call(value, value.name(), *value.arguments, depth);
        // A tensor with attributes, or of a subclass, is (function, class, the function's arguments,
        // attributes).
        return add_call(value, item_of(*value.arguments, 0).name(), item_of(*value.arguments, 2), depth);
      case kSet:
        throw unreadable_class("builtins.set");
      case kPersistent:
        throw unreadable_class(item_of(*value.arguments, 1).name());
    }
  }

  Storages storages_;
  std::string name_;
  size_t spent_ = 0;
};

TensorSet read_zipped_pt(const MappedBytes& file) {
  const auto archive = std::make_shared<ZipArchive>(file);
  const std::string first = archive->members().empty() ? "" : archive->members().begin()->first;
  const std::string folder = first.substr(0, first.find('/') + 1);
  const auto has = [&](const char* name) { return archive->members().contains(folder + name); };
  const auto read = [archive, folder](const std::string& name) {
    const auto found = archive->members().find(folder + name);
    if (found == archive->members().end()) throw Error("the archive lacks " + base::one_line(folder + name));
    return archive->read(found->second);
  };
  if (has("constants.pkl")) throw Error("it is a TorchScript program; save its state_dict() with torch.save");
  MappedBytes pickled = read("data.pkl");
  const Pickle pickle(pickled.bytes);
  return Flattener(pickle.root(), {[read](const std::string& key) { return read("data/" + key); },
                                   has("byteorder") && read("byteorder").bytes == "big"})
      .members;
}

/// Five pickles come first: a signature, a version, the machine, the value, and the keys of the storages.
/// Each storage is then its count of elements and those elements, always little-endian.
TensorSet read_legacy_pt(const MappedBytes& file) {
  std::string_view rest = file.bytes;
  if (!rest.starts_with('\x80') || Pickle(rest).root().text != kLegacyPtSignature)
    throw Error("it is no file of torch.save: it is no zip archive, and lacks the older format's signature");
  const Pickle version(rest);
  const Pickle machine(rest);
  const Pickle pickle(rest);
  const auto storages = std::make_shared<std::map<std::string, MappedBytes>>();
  TensorSet members = Flattener(pickle.root(), {[storages](const std::string& key) {
                                  if (!storages->contains(key)) throw malformed_pt();
                                  return storages->at(key);
                                }})
                          .members;
  std::map<std::string_view, int> element_bytes;
  for (const Pickled& value : pickle.values()) {
    if (value.kind != Pickled::kPersistent) continue;
    if (item_of(*value.arguments, 5).kind != Pickled::kNone)
      throw Error("it holds views of storages; save it again with a newer PyTorch");
    element_bytes[item_of(*value.arguments, 2).text] = TorchType::of_storage(*value.arguments).bytes();
  }
  const Pickle keys(rest);
  for (const Pickled* key : keys.root().items) {
    if (!element_bytes.contains(key->text)) throw malformed_pt();
    uint64_t count = 0;
    if (rest.size() >= sizeof count) std::memcpy(&count, rest.data(), sizeof count);
    if (rest.size() < sizeof count || count > (rest.size() - sizeof count) / element_bytes[key->text])
      throw Error("it is truncated inside a storage");
    const std::string_view bytes = rest.substr(sizeof count, count * element_bytes[key->text]);
    (*storages)[std::string(key->text)] = {bytes, file.owner};
    rest.remove_prefix(sizeof count + bytes.size());
  }
  if (!rest.empty()) throw Error("something follows its last storage; save one value to a file");
  return members;
}

}  // namespace

TensorSet read_pt(const MappedBytes& file) {
  return file.bytes.starts_with("PK") ? read_zipped_pt(file) : read_legacy_pt(file);
}

}  // namespace twinproof::compare
