import onnx

from embryonode.analysis.runner import Runner
from embryonode.models.bundle import MANIFEST, NETWORK, Manifest
from tests.analysis.isolation.vendors import at, failures, values, vendor

COUNTS_ONES = """
<ir_version: 9, opset_import: ["" : 20]>
count (float[1] x) => (float[1] y) {
    size = Cast <to = 7> (x)
    ones = ConstantOfShape <value = float[1] {1}> (size)
    y = ReduceSum (ones)
}
"""


def test_a_bundle_that_fills_the_memory_costs_only_its_plugin(load, record, models_dir, tmp_path):
    onnx.save(onnx.parser.parse_model(COUNTS_ONES), tmp_path / NETWORK)
    manifest = Manifest(name="counter", version="1", architecture="none")
    (tmp_path / MANIFEST).write_text(manifest.model_dump_json())
    body = f"""
        size = np.array(2 ** embryo.time_points[0].hours, np.float32)
        yield Finding(code='area', value=float(embryo.model({str(tmp_path)!r}).run(size)))
    """
    plugins = load({"acme": {"memory_megabytes": 200}}, acme=vendor(body, provides=("area",)))
    runner = Runner(plugins, models_dir)
    analysis = runner.analyse(at(record, 28))
    assert values(analysis) == {"t2": 25}
    assert "raise plugins.acme.memory_megabytes" in failures(analysis)["acme"]
    assert values(runner.analyse(at(record, 3))) == {"t2": 25, "area": 8}
