"""Building and running a release's C examples."""

import os
import subprocess
from pathlib import Path

from headrace import fn

from .batches import make

EXAMPLES = ("train", "serve")


class BuildError(Exception):
    """Holds what the compiler said."""


def compile_program(source, include_folder, scratch, library=None):
    """Builds the text `source` in the folder `scratch`, and gives the program's path."""
    program, linking = scratch / "program", []
    if library:
        # Programs that are already built ask for the library by this name.
        (scratch / "libheadrace.so.0").unlink(missing_ok=True)
        (scratch / "libheadrace.so.0").symlink_to(library.resolve())
        linking = [f"-L{scratch}", "-l:libheadrace.so.0", f"-Wl,-rpath,{scratch}"]
    command = ["cc", "-std=gnu11", f"-I{include_folder}", "-x", "c", "-", "-o", program, *linking]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    if result.returncode:
        raise BuildError(result.stderr)
    return program


def write_header(text, scratch):
    """Gives an include folder in which `text` is <headrace/headrace.h>."""
    (scratch / "include/headrace").mkdir(parents=True, exist_ok=True)
    (scratch / "include/headrace/headrace.h").write_text(text)
    return scratch / "include"


def save_model():
    """A pipeline for serve.c. That prints only shapes, so here they are random."""

    def graph(device):
        crops = fn.decoders.image_random_crop(fn.external_source(name="file"), device="mixed")
        return crops, fn.crop_mirror_normalize(fn.resize(crops, resize_shorter=16))

    return make(graph, "gpu").serialize()


def run_example(name, device, folder, library, scratch):
    """The lines that it prints about its batches, when run on the data sets.

    `folder` has the release's header, examples and model. Their names end in .txt, so that the
    linters pass them over.
    """
    include_folder = write_header((folder / "headrace.h.txt").read_text(), scratch)
    source = (folder / f"{name}.c.txt").read_text()
    program = compile_program(source, include_folder, scratch, library)
    jpegs = sorted(Path("jpeg").iterdir())
    arguments = {"train": ["images", "4"], "serve": [folder / "model.json", *jpegs]}[name]
    # The library may be built without CUDA, so a real GPU is never used.
    devices = {"CUDA_VISIBLE_DEVICES": "", "HEADRACE_EMULATE_GPU": "1" if device == "gpu" else "0"}
    output = subprocess.check_output(
        [program, *arguments], env=os.environ | devices, text=True, timeout=120
    )
    # train.c also prints the plan, whose words and steps may change.
    return [line for line in output.splitlines() if line.startswith(("batch ", "output "))]
