#pragma once

#include "kernels/video/models/model.h"
#include "libvmaf/interface.h"

// The main model of a collection is the whole collection, of which it gives only the first score.

struct VmafModel {
  twinproof::video::Model model;
};

struct VmafModelCollection {
  twinproof::video::Model model;
};
