"""Runs random ONNX graphs on the plugin and on the CPU provider, and shrinks those that differ.

A seed makes one graph and a series of inputs, often of changing shapes. The right answer is the CPU
provider's, one node at a time and with optimizations off. A node that it refuses is never added, so
a seed's graph depends on the release of ONNX Runtime. Linux only.
"""
