"""Times onnxsplit against its peers. Run `python -m benchmarks --help`."""

import os

# Both runtimes report to their makers from the moment that they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
