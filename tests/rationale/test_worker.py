from embryonode.rationale.worker import ComposerWorker
from tests.report.samples import FULL_RECORDING, analysis_of, specimen_of


def test_it_gives_the_composers_own_rationale(composer, models_dir, tmp_path):
    case = analysis_of(FULL_RECORDING), specimen_of()
    worker = ComposerWorker(models_dir, tmp_path, ())
    try:
        rationale = worker.compose(*case, None)
    finally:
        worker.stop()
    assert rationale.citations
    assert rationale == composer.compose(*case)
