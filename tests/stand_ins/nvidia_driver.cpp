// Built as libnvidia-ml.so.1 and libcuda.so.1, for machines without a card. FAKE_CARDS names the cards in bus
// order, separated by semicolons. CUDA's "fastest first" order is the reverse of that. FAKE_THROTTLE
// throttles them. A card whose name ends in "MIG" has three instances, the last two in one GPU instance.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::vector<std::string> list_in(const char* variable, char separator) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  std::istringstream text(value != nullptr ? value : "");
  std::vector<std::string> items;
  for (std::string item; std::getline(text, item, separator);) items.push_back(item);
  return items;
}

std::vector<std::string> cards() { return list_in("FAKE_CARDS", ';'); }

/// A handle is its card's index, plus kInstance times one more than an instance's index.
using Card = intptr_t;
constexpr Card kInstance = 16;

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(cards().size());
  return 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card* card) {
  *card = index;
  return 0;
}
int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "580.0");
  return 0;
}
int nvmlDeviceGetName(Card card, char* text, unsigned size) {
  std::snprintf(text, size, "%s", cards().at(card % kInstance).c_str());
  return 0;
}

int nvmlDeviceGetUUID(Card card, char* text, unsigned size) {
  std::snprintf(text, size, "%s-%02x000000-0000-0000-0000-000000000000", card < kInstance ? "GPU" : "MIG",
                0xA0 + static_cast<int>(card));
  return 0;
}

int nvmlDeviceGetPciInfo_v3(Card card, unsigned* words) {
  words[4] = words[6] = 0;  // domain and device
  words[5] = static_cast<unsigned>(card) + 1;
  return 0;
}

int nvmlDeviceGetMemoryInfo(Card /*card*/, uint64_t* bytes) {
  bytes[2] = 512 << 20;
  return 0;
}
int nvmlDeviceGetUtilizationRates(Card /*card*/, unsigned* percent) {
  percent[0] = 7;
  return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Card /*card*/, uint64_t* reasons) {
  *reasons = list_in("FAKE_THROTTLE", ',').empty() ? 1 : 0x40;
  return 0;
}

int nvmlDeviceGetMigMode(Card card, unsigned* now, unsigned* pending) {
  *now = *pending = cards().at(card).ends_with("MIG") ? 1 : 0;
  return 0;
}
int nvmlDeviceGetMaxMigDeviceCount(Card /*card*/, unsigned* count) {
  *count = 7;
  return 0;
}
int nvmlDeviceGetMigDeviceHandleByIndex(Card card, unsigned index, Card* instance) {
  constexpr int kNotFound = 6;
  *instance = card + kInstance * (index + 1);
  return index < 3 ? 0 : kNotFound;
}
int nvmlDeviceGetGpuInstanceId(Card instance, unsigned* id) {
  *id = instance / kInstance == 1 ? 1 : 2;
  return 0;
}
int nvmlDeviceGetComputeInstanceId(Card instance, unsigned* id) {
  *id = instance / kInstance == 3 ? 1 : 0;
  return 0;
}

int cuInit(unsigned /*flags*/) { return 0; }
int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(list_in("CUDA_VISIBLE_DEVICES", ',').size());
  return 0;
}

int cuDeviceGet(int* card, int ordinal) {
  *card = static_cast<int>(cards().size()) - 1 - std::stoi(list_in("CUDA_VISIBLE_DEVICES", ',').at(ordinal));
  return 0;
}

int cuDeviceGetUuid(unsigned char* bytes, int card) {
  std::fill_n(bytes, 16, 0);
  bytes[0] = static_cast<unsigned char>(0xA0 + card);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
