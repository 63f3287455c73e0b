#pragma once

/// Marks what libtwinproof exports.
#define TWINPROOF_API __attribute__((visibility("default")))
