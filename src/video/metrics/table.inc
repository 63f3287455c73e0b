// Every metric, with the folder that defines its info() and device_kernel(); siblings share one. The build,
// the program, the parity gate and the GPU modules all read this list.
TWINPROOF_METRIC(adm, adm)
TWINPROOF_METRIC(motion, motion)
TWINPROOF_METRIC(psnr, psnr)
TWINPROOF_METRIC(vif, vif)
