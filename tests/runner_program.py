"""A program for `--command`. Its first argument says what it does."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path


def runner_command(arguments):
    return f"{shlex.join([sys.executable, __file__])} {arguments}"


def run(model, inputs, outputs):
    """Reads and writes `.pb` files, as a runner in another language would."""
    import onnx

    from onnxsplit import backend
    from onnxsplit.runtimes.value_files import write_pb

    files = sorted(Path(inputs).glob("*.pb"))
    arrays = [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
    for index, value in enumerate(backend.run_model(onnx.load(model), arrays)):
        write_pb(Path(outputs, f"output_{index}.pb"), value, "")


def echo(suffix, model, inputs, outputs):
    for file in Path(inputs).glob(f"*{suffix}"):
        shutil.copy(file, Path(outputs, file.name.replace("input", "output")))


def write(name, text, model, outputs):
    Path(outputs, name).write_text(text)


def leave(status, *words):
    print(*words, file=sys.stderr)
    sys.exit(int(status))


def refuse(op_type, model):
    if f'"{chr(len(op_type))}{op_type}'.encode() in Path(model).read_bytes():  # field 4 of a node
        leave(1, "unknown operator", op_type)


def record(file, *words):
    with Path(file).open("a") as log:
        print(words, file=log)


def spawn(file, seconds, model):
    """Leaves a process behind, which appends to a file for as long as it lives."""
    code = (
        "import sys, time\nfor _ in range(600): open(sys.argv[1], 'a').write('.'); time.sleep(0.05)"
    )
    subprocess.Popen([sys.executable, "-c", code, file])
    while not Path(file).exists():
        time.sleep(0.01)
    time.sleep(float(seconds))


ACTIONS = {
    "run": run,
    "echo": echo,
    "write": write,
    "exit": leave,
    "refuse": refuse,
    "record": record,
    "spawn": spawn,
    "fault": lambda model: os._exit(0xC0000005 - 2**32) if os.name == "nt" else os.abort(),
}

if __name__ == "__main__":
    ACTIONS[sys.argv[1]](*sys.argv[2:])
