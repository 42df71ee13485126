"""gpuwidget's own libcuda and NVML, made to pass for a card's and to be stricter than it.

They prove that the NVIDIA driver's calls are well formed, and nothing about a card: both sides
have their rules from the same code. docs/internals/stand-in.md lists the checks and the settings.
"""
