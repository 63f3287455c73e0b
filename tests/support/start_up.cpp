// The tests start children as the program does, so they need its process-wide settings too.
#include "cli/common/signals.h"

namespace twinproof::test {
namespace {

[[maybe_unused]] const bool kIsPreparedForChildren = (cli::prepare_for_children(), true);

}  // namespace
}  // namespace twinproof::test
