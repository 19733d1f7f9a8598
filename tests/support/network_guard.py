"""Notes and stops every use of the network beyond loopback. A test installs this as a process's `sitecustomize`.

An audit hook doesn't see what native code does. So the libraries that report from there are stopped at their
import, unless their telemetry is off by then.
"""

import os
import sys

LOOPBACK = (None, "127.0.0.1", "::1", "localhost")
SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}


def note(line):
    with open(os.environ["NETWORK_LOG"], "a") as log:  # noqa: PTH123 (pathlib would slow every start)
        log.write(f"{line}\n")


def stop(what):
    note(f"stopped {what}")
    raise PermissionError(f"The test allows no {what}")


def audit(event, arguments):
    if event == "import" and arguments[0] in SWITCHES:
        if os.environ.get(SWITCHES[arguments[0]]) != "1":
            stop(f"telemetry of {arguments[0]}")
        note(f"imported {arguments[0]}")
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if isinstance(arguments[1], tuple) and arguments[1][0] not in LOOPBACK:
            stop(f"connection to {arguments[1][0]}")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] not in LOOPBACK:
        stop(f"look-up of {arguments[0]}")


if __name__ == "sitecustomize":
    sys.addaudithook(audit)
