"""The bridge to the CPU and CUDA libraries."""
