// One process on several devices, with tensors and streams that are the caller's.
#include <future>
#include <thread>

#include "kernels/dnn/engines/engines.h"
#include "kernels/gpu/dialect/dialect.h"
#include "kernels/gpu/transfer.h"
#include "support/graphs.h"
#include "support/sandbox.h"
#include "twinproof/gtest.h"

namespace twinproof::test::several_devices {
namespace {

using Values = std::vector<double>;
using SeveralDevices = Sandbox;

auto refuses(const std::string& why) { return testing::ThrowsMessage<Error>(testing::HasSubstr(why)); }

/// Values on an emulated device. They arrive only when something waits for `stream`.
struct Resident {
  Resident(int index, Values from)
      : values(std::move(from)), device(gpu::Module::find("emulated32").open_device(index)) {
    stream->upload(memory.get(), size(), values.data(), size(), 1);
  }

  size_t size() const { return values.size() * sizeof(double); }
  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(memory.get()), size()}; }
  const double* data() const { return static_cast<const double*>(memory.get()); }
  DeviceRef where() const { return {"emulated32", device->index(), stream.get()}; }
  TensorView view() const { return TensorView(data(), {std::ssize(values)}).on(where()); }

  Values values;
  std::unique_ptr<gpu::Device> device;
  gpu::Memory memory = device->allocate(size());
  std::unique_ptr<gpu::Stream> stream = device->make_stream();
};

struct CountThreads {
  static constexpr int kThreads = 64;
  struct Shared {};

  uint64_t* total;

  void operator()(gpu::Group& /*group*/, Shared& /*shared*/) const { gpu::atomic_add(total, uint64_t{1}); }
};

TEST_F(SeveralDevices, RunKernelsAtOnceAndRefuseEachOthersMemory) {
  const std::array devices = {gpu::emulated::make_device(32, 0), gpu::emulated::make_device(32, 1)};
  const std::array totals = {devices[0]->allocate(8), devices[1]->allocate(8)};
  const auto count = [&](int index, int owner) {
    const auto stream = devices.at(index)->make_stream();
    auto* total = static_cast<uint64_t*>(totals.at(owner).get());
    stream->zero(totals.at(index).get(), sizeof *total);
    gpu::launch(*devices.at(index)->borrow_stream(stream.get()), index + 2, CountThreads{total});
    uint64_t result = 0;
    gpu::Downloader(*devices.at(index))
        .copy(*stream, std::as_writable_bytes(std::span(&result, 1)), reinterpret_cast<std::byte*>(total));
    return result;
  };
  auto second = std::async(std::launch::async, count, 1, 1);
  EXPECT_EQ(count(0, 0), 128U);
  EXPECT_EQ(second.get(), 192U);
  EXPECT_THAT([&] { count(1, 0); }, refuses("device 1 was given another device's memory"));
  EXPECT_THAT([&] { devices[0]->make_stream()->zero(totals[1].get(), 8); }, refuses("another device's"));
  EXPECT_THAT([&] { devices[0]->borrow_stream(devices[1]->make_stream().get()); }, refuses("not one of"));
  EXPECT_THAT([] { gpu::emulated::make_device(32, 2); }, refuses("no device 2"));
}

TEST_F(SeveralDevices, EnginesWorkInPlaceAfterTheCallersStream) {
  const graph::Graph graph = graph::read_graph(one_node(
      "PointwiseAttributes", {{"in_0", {3}}}, {{"out_0", {3}}}, R"({"inputs": {"operation": "sqrt"}})"));
  const std::array engines = {dnn::open_engine(DeviceRef{"emulated32", 0}),
                              dnn::open_engine(DeviceRef{"emulated32", 1})};
  const auto roots = [&](graph::Engine& engine, const Resident& in, const DeviceRef& where) {
    const Resident out(where.index, {0, 0, 0});
    gpu::finish(*out.device, *out.stream);
    EXPECT_EQ(engine.run_at(where, graph, {{0, in.bytes()}}, {{1, out.bytes()}}).refusal, "");
    return Values(out.data(), out.data() + 3);
  };
  const Resident first(0, {1, 4, 9});
  const Resident second(1, {16, 25, 36});
  auto other = std::async(std::launch::async, [&] { return roots(*engines[1], second, second.where()); });
  EXPECT_EQ(roots(*engines[0], first, first.where()), (Values{1, 2, 3}));
  EXPECT_EQ(other.get(), (Values{4, 5, 6}));

  EXPECT_THAT([&] { roots(*engines[0], second, second.where()); },
              refuses("on emulated32 device 1, and the engine is on emulated32 device 0"));
  EXPECT_THAT([&] { roots(*engines[0], second, first.where()); },
              refuses("in_0 is not in the memory of emulated32 device 0"));
  EXPECT_THAT([&] { roots(*dnn::cpu_engine(), first, first.where()); }, refuses("the engine is on the host"));
}

TEST_F(SeveralDevices, TensorsAreComparedWhereverTheyAre) {
  const Values values = {1, 2, 3, 4, 5, 6};
  EXPECT_THAT(Resident(0, values).view(), AgreesWith(Resident(1, values).view()));
  EXPECT_EQ(compare_tensors(values, Resident(1, {1, 2, 3, 4, 5, 7}).view()).rejected(), 1U);

  const Resident resident(1, values);
  const DeviceRef without_stream{"emulated32", 1};
  const Values mirrored = {3, 1, 6, 4};
  EXPECT_THAT(TensorView(resident.data() + 2, {2, 2}, {3, -2}).on(without_stream),
              AgreesWith({mirrored.data(), {2, 2}}));
  const auto claimed_on = [&](const DeviceRef& where) {
    return [&, where] { (void)compare_tensors(values, resident.view().on(where)); };
  };
  EXPECT_THAT(claimed_on({"emulated32", 0}),
              refuses("the actual tensor on emulated32 device 0: it is not in"));
  EXPECT_THAT(claimed_on({"emulated32", 5}), refuses("no device 5"));
  EXPECT_THAT(claimed_on({"cdua"}), refuses("did you mean 'cuda'"));
  EXPECT_THAT([&] { (void)compare_tensors(resident.view(), resident.view()); }, refuses("the same memory"));
}

TEST_F(SeveralDevices, TheCardThatIsLockedIsTheOneThatIsOpened) {
  fake_cards({"Slow GPU", "Fast GPU"});  // The emulator numbers their addresses the other way round.
  fs::create_directory(path("modules"));
  fs::copy(base::module_folder().parent_path() / "twinproof-test/twinproof-emulated32.so",
           path("modules/twinproof-cuda.so"));
  environment["TWINPROOF_MODULE_PATH"] = path("modules");
  const std::string verify = "bundle verify --builtin --filter '*Pointwise*' --engine cuda --device ";
  ASSERT_THAT(twinproof(verify + "cuda:0 --out a"), exits(0));
  EXPECT_THAT(read("a/host.txt"), testing::AllOf(testing::HasSubstr("lock pci-0000:01:00.0.lock"),
                                                 testing::HasSubstr("(device 1)")));
  ASSERT_THAT(twinproof(verify + "cuda:1 --out b"), exits(0));
  EXPECT_THAT(read("b/host.txt"), testing::AllOf(testing::HasSubstr("lock pci-0000:02:00.0.lock"),
                                                 Not(testing::HasSubstr("(device 1)"))));
  fake_cards({"Slow GPU", "Fast GPU", "Third GPU"});
  EXPECT_THAT(twinproof(verify + "cuda:2 --out c"),
              exits(2, {"is not among the 2 that the cuda runtime offers"}));
}

/// The caller's side, through NVIDIA's driver, which needs no toolkit.
template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  if (const int status = base::SharedLibrary("libcuda.so.1").function<int(Arguments...)>(name)(arguments...))
    throw Error(std::string(name) + " returned " + std::to_string(status));
}

void* current_context() {
  void* context = nullptr;
  driver("cuCtxGetCurrent", &context);
  return context;
}

TEST_F(SeveralDevices, TensorsFollowTheCallersStreamOn_cuda) {
  TWINPROOF_SKIP_WITHOUT("cuda");
  NEEDS(fs::exists(base::module_folder() / "twinproof-cuda.so"), "the cuda module was not built");
  DeviceRef where = find_device("cuda");
  int card = 0;
  void* context = nullptr;
  void* stream = nullptr;
  uint32_t* memory = nullptr;
  constexpr int64_t kCount = 1 << 20;
  constexpr unsigned kNonBlocking = 1;
  driver("cuDeviceGet", &card, where.index);
  driver("cuDevicePrimaryCtxRetain", &context, card);
  driver("cuCtxSetCurrent", context);
  driver("cuStreamCreate", &stream, kNonBlocking);
  driver("cuMemAlloc_v2", &memory, kCount * sizeof *memory);
  const auto fill_late = [&](uint32_t value) {
    driver(
        "cuLaunchHostFunc", stream,
        +[](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(300)); },
        static_cast<void*>(nullptr));
    driver("cuMemsetD32Async", memory, value, size_t{kCount}, stream);
  };
  const auto holds = [&](uint32_t value) {
    return compare_tensors(std::vector<uint32_t>(kCount, value), TensorView(memory, {kCount}).on(where))
               .rejected() == 0;
  };
  fill_late(1);
  EXPECT_TRUE(holds(1)) << "without a stream, the whole device is waited for";
  where.stream = stream;
  fill_late(2);
  EXPECT_TRUE(holds(2));
  EXPECT_FALSE(holds(3));
  EXPECT_EQ(current_context(), context);
  std::async(std::launch::async, [&] {
    EXPECT_TRUE(holds(2));
    EXPECT_EQ(current_context(), nullptr);
  }).get();

  const std::vector<uint32_t> on_host(4, 2);
  EXPECT_THAT([&] { (void)compare_tensors(std::vector(on_host), TensorView(on_host).on(where)); },
              refuses("it is not in that device's memory"));
  EXPECT_THAT([] { gpu::Module::find("cuda").open_device(99); }, refuses("CUDA has no device 99"));
  driver("cuMemFree_v2", memory);
  driver("cuStreamDestroy_v2", stream);
}

}  // namespace
}  // namespace twinproof::test::several_devices
