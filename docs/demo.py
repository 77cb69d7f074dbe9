"""Splits a YOLOv8 feature map through a NodeProto, and has onnxruntime confirm every bit."""

import timeit

import numpy as np
from onnx import helper

import onnxsplit

node = helper.make_node("Split", ["x", "sizes"], ["left", "right"], "/model.2/Split", axis=1)
inputs = [np.random.default_rng(0).random((1, 64, 160, 160), np.float32), np.array([32, 32])]

parts = onnxsplit.run_node(node, inputs)
seconds = min(timeit.repeat(lambda: onnxsplit.run_node(node, inputs), number=1, repeat=50))

onnxsplit.show_config()
print(f"\n{inputs[0].shape} -> {[part.shape for part in parts]} in {seconds * 1e6:.0f} us\n")
report = onnxsplit.check_node(node, inputs)
print(report)
raise SystemExit(not report.ok)
