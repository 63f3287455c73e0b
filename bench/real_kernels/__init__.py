"""A survey of `twinproof.prove` on kernels that others wrote."""
