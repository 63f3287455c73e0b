// Discovery and pinning, against stand-ins for the vendors' libraries and tools.
#include "devices/discovery.h"

#include <fmt/format.h>

#include "kernels/gpu/identity.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;

class Devices : public Sandbox {
 protected:
  /// What a command on `backend` sees of `variable`, then the locks that are held meanwhile.
  std::string seen(const std::string& backend, const std::string& variable, const std::string& flags = "",
                   const std::string& table = "") const {
    script("tell", "printenv " + variable + "; ls locks | sed -n 's/.holder$//p'");
    ledger("[backend." + backend + "]\n" + table + "\n[[row]]\nid = 'R'\nbackends = '" + backend +
           "'\nstep = [{ twin = './tell', format = 'bytes' }]");
    const Ran ran = run(flags);
    const std::string output = "out/R/" + backend + "/step1-" + backend + ".bin";
    return exists(output) ? read(output) : ran.out;
  }
};

constexpr const char* kFirstCard = "GPU-a0000000-0000-0000-0000-000000000000\npci-0000:01:00.0.lock\n";
constexpr const char* kSecondCard = "GPU-a1000000-0000-0000-0000-000000000000\npci-0000:02:00.0.lock\n";

TEST_F(Devices, LockChildAndReportNameOneCard) {
  fake_cards({"Slow GPU", "Fast GPU"});
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES"), kFirstCard);
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES", "", "match = 'Fast'\nenv.CUDA_VISIBLE_DEVICES = 0"),
            kSecondCard);
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES", "--cuda-device 1", "match = 'Slow'"), kSecondCard);
  EXPECT_THAT(read("out/host.txt"), HasSubstr("device 1: Fast GPU, GPU-a1000000-0000-0000-0000-000000000000, "
                                              "driver 580.0; lock pci-0000:02:00.0.lock"));
  EXPECT_THAT(seen("cuda", "HOME", "", "match = '4090'"),
              HasSubstr("no usable device matching '4090' (0: Slow GPU; 1: Fast GPU)"));
  EXPECT_THAT(twinproof("lock cuda:1 -- printenv CUDA_VISIBLE_DEVICES"), exits(0, {"GPU-a1"}));
}

TEST_F(Devices, NeverACardOutsideTheParentsSet) {
  fake_cards({"Slow GPU", "Fast GPU"});
  environment["CUDA_VISIBLE_DEVICES"] = "0";  // fastest first: the second on the bus
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES"), kSecondCard);
  EXPECT_THAT(seen("cuda", "HOME", "--cuda-device 0"), HasSubstr("0: Slow GPU, hidden"));
  environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES"), kFirstCard);
  environment["CUDA_VISIBLE_DEVICES"] = "GPU-a1";
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES"), kSecondCard);
  environment["CUDA_VISIBLE_DEVICES"] = "-1,0";
  EXPECT_THAT(seen("cuda", "HOME"), HasSubstr("SKIP"));
}

TEST_F(Devices, ATimingRecordsTheCardsStateAndDistrustsThrottling) {
  fake_cards({"Fake GPU"});
  environment["FAKE_THROTTLE"] = "1";
  row("time = 'true'", "cuda");
  EXPECT_THAT(run(), exits(0, {"unresolved: the device was throttled (too hot) (samples: "}));
  EXPECT_THAT(results().entries[0].steps[0].timing.value().device_use, HasSubstr("512 MiB in use, 7% busy"));
  EXPECT_THAT(twinproof("devices"), exits(0, {"cuda:0", "Fake GPU", "512 MiB in use", "free"}));
}

TEST_F(Devices, HipIsPinnedWithinTheSchedulersSet) {
  script("bin/rocm_agent_enumerator", "printf 'gfx000\\ngfx1036\\ngfx90a\\ngfx942\\n'");
  environment["HIP_VISIBLE_DEVICES"] = "0,1";
  environment["ROCR_VISIBLE_DEVICES"] = "2,1";
  EXPECT_EQ(seen("hip", "HIP_VISIBLE_DEVICES"), "0\nhip-2.lock\n");
  EXPECT_EQ(seen("hip", "HIP_VISIBLE_DEVICES", "--hip-device 1"), "1\nhip-1.lock\n");
  EXPECT_THAT(seen("hip", "HOME", "", "match = 'gfx1036'"), HasSubstr("0: gfx1036, hidden"));
}

TEST_F(Devices, AnAmdCardsLockIsItsPciAddress) {
  script("bin/rocm_agent_enumerator", "printf 'gfx000\\ngfx1036\\n'");
  write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\n");
  write("sys/class/kfd/kfd/topology/nodes/1/properties",
        "simd_count 4\nlocation_id 3840\ndomain 0\nunique_id 255\n");
  write("sys/bus/pci/devices/0000:0f:00.0/gpu_busy_percent", "12\n");
  ::setenv("PATH", environment["PATH"].c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const devices::Device device = devices::discover_hip(path("sys")).devices.at(0);
  EXPECT_EQ(device.lock_name(), "pci-0000:0f:00.0.lock");
  EXPECT_EQ(device.use().describe(), "12% busy");
}

TEST_F(Devices, HipOnItsNvidiaPlatformIsTheCudaCard) {
  fake_cards({"Fake GPU"});
  environment["HIP_PLATFORM"] = "nvidia";
  EXPECT_EQ(seen("hip", "CUDA_VISIBLE_DEVICES"), kFirstCard);
}

TEST_F(Devices, ASyclSelectorThatLeavesSeveralLocksTheGpu) {
  script("bin/sycl-ls", R"(cat <<END
[opencl:cpu] Intel(R) OpenCL, AMD EPYC OpenCL 3.0 (Build 0) [2026.20.1.0.12_160000]
[opencl:gpu] Intel(R) OpenCL Graphics, Intel(R) Arc(TM) A380 Graphics OpenCL 3.0 NEO  [24.39]
END)");
  environment["ONEAPI_DEVICE_SELECTOR"] = "opencl:*";
  EXPECT_EQ(seen("sycl", "ONEAPI_DEVICE_SELECTOR"), "opencl:*\nsycl-Intel-R-Arc-TM-A380-Graphics.lock\n");
}

TEST_F(Devices, SyclSharesALockWithEveryOtherWayToItsCard) {
  fake_cards({"NVIDIA RTX 4090"});
  script("oneapi/bin/sycl-ls", R"(cat <<END
[opencl:cpu][opencl:0] Intel(R) OpenCL, AMD EPYC OpenCL 3.0 (Build 0) [2026.20.1.0.12_160000]
[opencl:gpu][opencl:1] Intel(R) OpenCL Graphics, Intel(R) Arc(TM) A380 Graphics OpenCL 3.0 NEO  [24.39]
[level_zero:gpu][level_zero:0] Intel(R) oneAPI Unified Runtime over Level-Zero, Intel(R) Arc(TM) A380 Graphics 12.56.5 [1.6]
[ext_oneapi_cuda:gpu:0] NVIDIA CUDA BACKEND, NVIDIA RTX 4090 8.9 [CUDA 13.0]
END)");
  write("oneapi/setvars.sh", "export PATH=$ONEAPI_ROOT/bin:$PATH FROM_SETVARS=yes\n");
  environment["ONEAPI_ROOT"] = path("oneapi");
  environment.erase("ONEAPI_DEVICE_SELECTOR");
  const std::string arc = "\nsycl-Intel-R-Arc-TM-A380-Graphics.lock\n";
  EXPECT_EQ(seen("sycl", "ONEAPI_DEVICE_SELECTOR FROM_SETVARS"), "level_zero:0\nyes" + arc);
  EXPECT_EQ(seen("sycl", "ONEAPI_DEVICE_SELECTOR", "--sycl-selector opencl:1"), "opencl:1" + arc);
  EXPECT_EQ(seen("sycl", "ONEAPI_DEVICE_SELECTOR", "", "match = '4090'"), "cuda:0\npci-0000:01:00.0.lock\n");
}

TEST_F(Devices, HipFallsBackOnCudasVariableAndBothKeepTheListsOrder) {
  script("bin/rocm_agent_enumerator", "printf 'gfx000\\ngfx1036\\ngfx90a\\ngfx942\\n'");
  EXPECT_THAT(seen("hip", "HOME"), HasSubstr("SKIP"));
  fake_cards({"First", "Second", "Third"});
  environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  environment["CUDA_VISIBLE_DEVICES"] = "2,1";
  EXPECT_EQ(seen("hip", "HIP_VISIBLE_DEVICES"), "2\nhip-2.lock\n");
  EXPECT_THAT(seen("cuda", "CUDA_VISIBLE_DEVICES"), HasSubstr("GPU-a2"));
  EXPECT_THAT(shell("env -u HIP_VISIBLE_DEVICES twinproof lock hip -- printenv HIP_VISIBLE_DEVICES"),
              exits(0, {"2\n"}));
  environment["HIP_VISIBLE_DEVICES"] = "1,0";
  EXPECT_EQ(seen("hip", "HIP_VISIBLE_DEVICES"), "1\nhip-1.lock\n");
}

TEST_F(Devices, AMigInstanceIsADeviceWithTheLockOfItsGpuInstance) {
  fake_cards({"Whole", "A100 MIG"});
  environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  const auto given = [&](const std::string& list) {
    environment["CUDA_VISIBLE_DEVICES"] = list;
    return seen("cuda", "CUDA_VISIBLE_DEVICES");
  };
  const auto instance = [](const char* uuid, int gpu_instance) {
    return fmt::format("MIG-{}000000-0000-0000-0000-000000000000\npci-0000:02:00.0-mig{}.lock\n", uuid,
                       gpu_instance);
  };
  EXPECT_EQ(given("MIG-c1000000-0000-0000-0000-000000000000,MIG-b1"), instance("c1", 2));
  EXPECT_EQ(given("MIG-GPU-a1000000-0000-0000-0000-000000000000/2/1"), instance("d1", 2));
  EXPECT_EQ(given("1"), instance("b1", 1));
  EXPECT_THAT(twinproof("lock cuda:1:2 -- printenv CUDA_VISIBLE_DEVICES"), exits(0, {"MIG-d1"}));
  EXPECT_EQ(seen("cuda", "CUDA_VISIBLE_DEVICES", "--cuda-device 1"), instance("b1", 1));
  EXPECT_EQ(given("0"), kFirstCard);
  EXPECT_THAT(given("2"), HasSubstr("SKIP"));

  devices::Device device{.card = "pci-0000:02:00.0-mig2", .uuid = "MIG-c1"};
  EXPECT_EQ(gpu::identity_of(device).uuid, "GPU-c1");
  EXPECT_EQ(gpu::identity_of(device).pci, "0000:02:00.0");
  device.rank = 1;
  EXPECT_EQ(gpu::identity_of(device).pci, "") << "the address would open the first instance";
}

TEST_F(Devices, TwoIntelCardsOfOneModelHaveALockEach) {
  const auto lock_of = [&](const Words& uuids, const std::string& selector) {
    std::string listing;
    std::string details;
    for (size_t i = 0; i < uuids.size(); ++i) {
      listing += fmt::format("[{0}:gpu][{0}:{1}] Intel(R), Arc A770 12.55.8 [1.6]\n",
                             i < 2 ? "level_zero" : "opencl", i % 2);
      details += "        Type              : gpu\n" +
                 (uuids[i].empty() ? "" : "        UUID              : " + uuids[i] + "\n");
    }
    script("bin/sycl-ls", "cat <<END\n" + listing + details + "END");
    return seen("sycl", "NOTHING", "--sycl-selector " + selector);
  };
  environment.erase("ONEAPI_DEVICE_SELECTOR");
  const std::string first = "8680a056-0800-0000-0300-000000000000";
  const std::string second = "8680a056-0800-0000-0a00-000000000000";
  const Words both = {first, second, second, first};
  const std::string lock = lock_of(both, "level_zero:1");
  EXPECT_THAT(lock, testing::MatchesRegex("sycl-Arc-A770-[0-9a-f]{8}.lock\n"));
  EXPECT_NE(lock_of(both, "level_zero:0"), lock);
  EXPECT_EQ(lock_of(both, "opencl:0"), lock);
  EXPECT_EQ(lock_of({second}, "level_zero:0"), lock) << "under a mask";
  EXPECT_EQ(lock_of({"134128160868000100000000"}, "level_zero:0"), lock) << "by an older sycl-ls";
  EXPECT_EQ(lock_of({first, second, ""}, "level_zero:1"), "sycl-Arc-A770.lock\n");
}

}  // namespace
}  // namespace twinproof::test
