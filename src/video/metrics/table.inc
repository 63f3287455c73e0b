// Every metric, by the name of its folder. The build, the program and the GPU modules all read this list.
TWINPROOF_METRIC(adm)
TWINPROOF_METRIC(motion)
TWINPROOF_METRIC(psnr)
TWINPROOF_METRIC(vif)
