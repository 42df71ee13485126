"""Clang, from the ziglang wheel, with device headers of gpuwidget's own."""
