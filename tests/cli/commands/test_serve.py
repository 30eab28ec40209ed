import json
import subprocess

from tests.end_to_end.commands import EMBRYONODE


def stopped_by(tmp_path, text):
    (tmp_path / "node.toml").write_text(text)
    command = [EMBRYONODE, "serve", "--config", tmp_path / "node.toml"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_what_stops_the_start_is_one_line_of_json_like_the_rest_of_the_log(tmp_path):
    line = json.loads(stopped_by(tmp_path, "[dicom]\nprot = 104"))
    assert (line["level"], line["event"]) == ("error", "cannot run")
    assert "port" in line["reason"]


def test_where_the_log_is_text_it_is_a_plain_error(tmp_path):
    said = stopped_by(tmp_path, 'models_dir = "none"\nmonitoring.log_format = "text"')
    assert said.startswith("Error: ")
    assert "embryonode models pull" in said
