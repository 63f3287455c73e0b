#pragma once
#include "twinproof/error.h"
