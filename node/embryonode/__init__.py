"""An inference node for IVF laboratories. Plugins import `embryonode.sdk` and nothing else."""

import os

# ONNX Runtime reports to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
