#pragma once

#include <optional>
#include <string_view>

#include "twinproof/tensor.h"

namespace twinproof::graph {

struct DataType {
  std::string_view name;
  int bits;
  std::optional<ElementType> type;
};

inline constexpr DataType kDataTypes[] = {
    {"double", 64, ElementType::kFp64},
    {"float", 32, ElementType::kFp32},
    {"half", 16, ElementType::kFp16},
    {"bfloat16", 16, ElementType::kBf16},
    {"fp8_e4m3", 8, ElementType::kFp8E4m3},
    {"fp8_e5m2", 8, ElementType::kFp8E5m2},
    {"fp8_e4m3_fnuz", 8, ElementType::kFp8E4m3Fnuz},
    {"fp8_e5m2_fnuz", 8, ElementType::kFp8E5m2Fnuz},
    {"int8", 8, ElementType::kInt8},
    {"uint8", 8, ElementType::kUint8},
    {"int32", 32, ElementType::kInt32},
    {"int64", 64, ElementType::kInt64},
    {"boolean", 8, ElementType::kBool},
    {"fp8_e8m0", 8, {}},
    {"fp6_e2m3", 6, {}},
    {"fp6_e3m2", 6, {}},
    {"fp4_e2m1", 4, {}},
    {"int4", 4, {}},
};

}  // namespace twinproof::graph
