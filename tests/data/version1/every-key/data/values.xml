<VMAF><frames><frame frameNum="0" psnr_y="31.5"/><frame frameNum="1" psnr_y="33"/></frames></VMAF>
