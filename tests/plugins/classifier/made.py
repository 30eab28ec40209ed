"""Small real networks, their files, and an embryo to show them."""

import json
import re
import tomllib
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from monai.bundle import ConfigWorkflow
from onnx import helper, numpy_helper
from PIL import Image

from embryonode.sdk import Finding, Location
from embryonode_plugins import classifier
from tests.requirements import ROOT, library

MANIFEST, ONNX_TABLE, BUNDLE_TABLE = re.findall(
    r"```toml\n(.*?)```", (ROOT / "docs/reference/no-code-plugins.md").read_text(), re.DOTALL
)
IMAGE = np.random.default_rng(1).integers(0, 256, (16, 16), np.uint8)


def write_onnx(
    file, weights=None, bias=(2, 1, 0), *, shape=("n", 3, 16, 16), last="Identity", **more
):
    """One dense layer, over the channels' means if it has no `weights`, and the input's mean."""
    pooled = weights is None
    weights = np.zeros((shape[1], len(bias))) if pooled else weights
    nodes = [
        helper.make_node("Cast", ["image"], ["real"], to=onnx.TensorProto.FLOAT),
        helper.make_node("GlobalAveragePool" if pooled else "Identity", ["real"], ["kept"]),
        helper.make_node("Flatten", ["kept"], ["flat"]),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["dense"]),
        helper.make_node(last, ["dense"], ["scores"]),
        helper.make_node("ReduceMean", ["real"], ["novelty"]),
    ]
    outputs = more.get("outputs", ["scores"])
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("image", more.get("type", onnx.TensorProto.FLOAT), shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [
            numpy_helper.from_array(np.array(values, np.float32), name)
            for name, values in (("weights", weights), ("bias", bias))
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    file.parent.mkdir(exist_ok=True)
    onnx.save(model, file, save_as_external_data="external" in more, location=more.get("external"))
    file.with_suffix(".toml").write_text(MANIFEST)
    return file


def retype(file, *changes):
    """The docs' manifest with these lines in place of its own. A bare key removes its line."""
    keys = {change.split(" ")[0] for change in changes}
    lines = [line for line in MANIFEST.splitlines() if line.split(" ")[0] not in keys]
    file.with_suffix(".toml").write_text("\n".join(lines + [c for c in changes if " " in c]))
    return file


def loader(**more):
    return {"_target_": "LoadImaged", "keys": "image", "ensure_channel_first": True, **more}


def after(target, **more):
    return {"_target_": target, "keys": "pred", **more}


def compose(*steps):
    return {"_target_": "Compose", "transforms": list(steps)}


PREPARE = (
    {"_target_": "Resized", "keys": "image", "spatial_size": [24, 16]},
    {"_target_": "NormalizeIntensityd", "keys": "image"},
)


def write_bundle(folder, *, channels=1, names=("Poor", "Good"), **changes):
    """Laid out as the model zoo's are. `changes` replace parts of the inference config."""
    from monai.networks.nets import Classifier

    shape = {"in_shape": [channels, 24, 16], "classes": len(names), "channels": [4], "strides": [2]}
    config = {
        "imports": ["$import glob", "$import torch"],
        "bundle_root": "/workspace/bundle",
        "dataset_dir": "/workspace/data",
        "datalist": "$[{'image': i} for i in sorted(glob.glob(@dataset_dir + '/*.png'))]",
        "device": "$torch.device('cpu')",
        "network_def": {"_target_": "Classifier", **shape, "dropout": 0.5},
        "network": "$@network_def.to(@device)",
        "preprocessing": compose(loader(), *PREPARE),
        "dataset": {"_target_": "Dataset", "data": "@datalist", "transform": "@preprocessing"},
        "dataloader": {"_target_": "DataLoader", "dataset": "@dataset", "batch_size": 1},
        "inferer": {"_target_": "SimpleInferer"},
        "postprocessing": compose(after("Activationsd", softmax=True)),
        "handlers": [
            {
                "_target_": "CheckpointLoader",
                "load_path": "$@bundle_root + '/models/model.pt'",
                "load_dict": {"model": "@network"},
            }
        ],
        "evaluator": {
            "_target_": "SupervisedEvaluator",
            "device": "@device",
            "val_data_loader": "@dataloader",
            "network": "@network",
            "inferer": "@inferer",
            "postprocessing": "@postprocessing",
            "val_handlers": "@handlers",
        },
        "run": ["$@evaluator.run()"],
    }
    scores = {"num_channels": len(names), "channel_def": dict(enumerate(names))}
    formats = {"inputs": {"image": {"num_channels": channels}}, "outputs": {"pred": scores}}
    metadata = {"name": "Acme quality", "version": "0.3.1", "network_data_format": formats}
    for name in ("configs", "models"):
        (folder / name).mkdir(parents=True)
    (folder / "configs/inference.json").write_text(json.dumps(config | changes))
    (folder / "configs/metadata.json").write_text(json.dumps(metadata))
    torch.manual_seed(0)
    torch.save(Classifier(**shape, dropout=0.5).state_dict(), folder / "models/model.pt")
    return folder


def load(model, **keys):
    if model.is_dir():
        keys = tomllib.loads(BUNDLE_TABLE)["plugins"]["acme"] | keys
        del keys["primary"]  # The node's own.
    settings = classifier.Settings.model_validate({**keys, "name": "acme", "model": model})
    [analyser] = classifier.register_analysers(settings)
    return analyser


@dataclass
class Frame:
    pixels: np.ndarray
    index: int = 0
    hours: float = 44
    fault: str | None = None
    side: float = 100

    def location(self):
        return Location(np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.side, self.fault)

    def planes(self):
        return [np.zeros_like(self.pixels), self.pixels]

    def image(self, view):
        grey = np.atleast_3d(self.pixels).mean(2).astype(np.uint8)
        return grey if view == "plane" else np.zeros_like(grey)

    def crop(self, view):
        return self.image(view)[:16, :16]

    def remember(self, key, compute):
        return compute()


def judge(analyser, *frames, stage=("4-cell",), staged=-1):
    frames = frames or (Frame(IMAGE),)
    fields = {"value": stage[0], "alternatives": stage[1:]} if stage else {"withheld": "No embryo."}
    found = Finding(code="stage", evidence=(frames[staged].index,), **fields)
    embryo = SimpleNamespace(time_points=frames, findings={"stage": found})
    return next(iter(analyser.analyse(embryo)), None)


def by_monai(folder, image):
    """The bundle's own evaluator, data set and checkpoint loader, on an image file."""
    library("ignite", "dev")
    Image.fromarray(image).save(folder / "embryo.png")
    places = {"bundle_root": str(folder), "dataset_dir": str(folder)}
    config = str(next(folder.glob("configs/inference.*")))
    workflow = ConfigWorkflow(config, logging_file=False, workflow_type="infer", **places)
    workflow.initialize()
    workflow.run()
    return workflow.evaluator.state.output[0]["pred"].numpy()
