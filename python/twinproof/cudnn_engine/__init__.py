"""An engine for `twinproof bundle verify --serve` that computes with cuDNN. It needs nvidia-cudnn-frontend."""
