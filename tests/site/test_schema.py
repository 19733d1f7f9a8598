import subprocess
import sys
from pathlib import Path


def test_generated_requests_get_no_5xx_and_no_reply_that_breaks_the_schema(installation, tmp_path):
    server = installation.serve("--demo")
    authorization = server.api().headers["Authorization"]
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"),
        *(
            "--header",
            f"Authorization: {authorization}",
            "--seed",
            "1",
            "--max-examples",
            "5",
            "--phases",
            "fuzzing",
        ),
        *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
        # These would revoke the run's own token, or answer 503 until a worker has shown a pulse.
        # The last two would reach whatever address was made up.
        *(
            "--exclude-path-regex",
            r"/tokens/\{|/users/\{|/ready|/connectors$|/digests$",
            "--generation-database",
            "none",
        ),
    ]

    done = subprocess.run(
        command, cwd=tmp_path, env=installation.env, capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stdout[-6000:]
    assert "Traceback" not in server.log
